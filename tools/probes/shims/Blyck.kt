// @BLYCK@:shim  blyckDbg("after-add", mapOf("qty" to qty)); blyckAssert(total >= 0, "total-ok", total)
// Silent under `-Dblyck.release=true`, unless BLYCK_DEBUG=1. On Android, set blyckOn to BuildConfig.DEBUG.
var blyckOn = System.getProperty("blyck.release") != "true" || System.getenv("BLYCK_DEBUG") == "1"

fun blyckDbg(label: String, vals: Any?) = blyckEmit("debug", label, vals)

fun blyckAssert(cond: Boolean, label: String, vals: Any?) { if (!cond) blyckEmit("assert", label, vals) }

private fun blyckQuote(value: Any?) = value.toString().asIterable().joinToString("", "\"", "\"") {
    if (it in ' '..'~' && it !in "\"\\") "$it" else "\\u%04x".format(it.code)
}

private fun blyckJson(value: Any?, up: List<Any?>): String = runCatching {
    val path = up + listOf(value)
    when {
        value == null || value is Boolean || value is Number && value.toDouble().isFinite() -> value.toString()
        up.any { it === value } -> "\"[cycle]\""
        up.size > 8 -> "\"[deep]\""
        value is Map<*, *> -> value.entries.joinToString(",", "{", "}") { blyckQuote(it.key) + ":" + blyckJson(it.value, path) }
        value is Collection<*> -> value.joinToString(",", "[", "]") { blyckJson(it, path) }
        value.javaClass.isArray -> (0 until java.lang.reflect.Array.getLength(value))
            .joinToString(",", "[", "]") { blyckJson(java.lang.reflect.Array.get(value, it), path) }
        else -> blyckQuote(value)
    }
}.getOrDefault("\"[unreadable]\"")

private fun blyckEmit(level: String, label: String, vals: Any?) {
    if (blyckOn) runCatching {
        val loc = Throwable().stackTrace[2].let { blyckQuote("${it.fileName}:${it.lineNumber}") }
        val json = blyckJson(vals ?: emptyMap<String, Any>(), emptyList())
        val line = "@BLYCK@ {\"label\":${blyckQuote(label)},\"vals\":$json,\"level\":\"$level\",\"loc\":$loc}\n"
        runCatching { java.io.File(System.getenv("BLYCK_TTY")).takeIf { it.exists() }!!.appendText(line) }
            .onFailure { System.err.print(line); System.err.flush() }
    }
}
