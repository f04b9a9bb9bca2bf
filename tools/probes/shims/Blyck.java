// @BLYCK@:shim  Blyck.blyckDbg("after-add", Map.of("qty", qty)); Blyck.blyckAssert(total >= 0, "total-ok", total);
// Silent under `java -Dblyck.release=true`, unless BLYCK_DEBUG=1.
import java.util.*;

public final class Blyck {
    static final boolean ON = !Boolean.getBoolean("blyck.release") || "1".equals(System.getenv("BLYCK_DEBUG"));

    public static void blyckDbg(String label, Object vals) { emit("debug", label, vals); }

    public static void blyckAssert(boolean cond, String label, Object vals) { if (!cond) emit("assert", label, vals); }

    private static String quote(Object value) {
        StringBuilder out = new StringBuilder("\"");
        for (char c : String.valueOf(value).toCharArray())
            out.append(c < ' ' || c > '~' || c == '"' || c == '\\' ? String.format("\\u%04x", (int) c) : c);
        return out + "\"";
    }

    private static String json(Object value, Set<Object> up) {
        if (value == null || value instanceof Boolean) return String.valueOf(value);
        if (up.size() > 8 || !up.add(value)) return up.contains(value) ? "\"[cycle]\"" : "\"[deep]\"";
        try {
            StringJoiner fields = new StringJoiner(",", "{", "}"), items = new StringJoiner(",", "[", "]");
            if (value instanceof Map) {
                ((Map<?, ?>) value).forEach((key, item) -> fields.add(quote(key) + ":" + json(item, up)));
                return fields.toString();
            }
            if (value instanceof Collection) for (Object item : (Collection<?>) value) items.add(json(item, up));
            else if (value.getClass().isArray())
                for (int i = 0; i < java.lang.reflect.Array.getLength(value); i++) items.add(json(java.lang.reflect.Array.get(value, i), up));
            else return value instanceof Number && value.toString().matches("-?(0|[1-9]\\d*)(\\.\\d+)?(E[-+]?\\d+)?") ? value.toString() : quote(value);
            return items.toString();
        } catch (Throwable unreadable) {
            return "\"[unreadable]\"";
        } finally {
            up.remove(value);
        }
    }

    private static void emit(String level, String label, Object vals) {
        if (!ON) return;
        try {
            StackTraceElement caller = new Throwable().getStackTrace()[2];
            String folder = caller.getClassName().replaceAll("[^.]+$", "").replace('.', '/');
            String line = "@BLYCK@ {\"label\":" + quote(label)
                + ",\"vals\":" + (vals == null ? "{}" : json(vals, Collections.newSetFromMap(new IdentityHashMap<>())))
                + ",\"level\":\"" + level + "\",\"loc\":" + quote(folder + caller.getFileName() + ":" + caller.getLineNumber()) + "}\n";
            try {
                java.nio.file.Files.write(java.nio.file.Paths.get(System.getenv("BLYCK_TTY")), line.getBytes("US-ASCII"), java.nio.file.StandardOpenOption.APPEND);
            } catch (Exception noTerminal) {
                System.err.print(line);
                System.err.flush();
            }
        } catch (Throwable ignored) {
        }
    }
}
