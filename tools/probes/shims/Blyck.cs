// @BLYCK@:shim  Blyck.BlyckDbg("after-add", new { qty }); Blyck.BlyckAssert(total >= 0, "total-ok", new { total });
// Silent without the DEBUG symbol (`-c Release`), unless BLYCK_DEBUG=1.
#nullable disable
using System;
using System.Collections;
using System.IO;
using System.Linq;
using System.Runtime.CompilerServices;

public static class Blyck
{
#if DEBUG
    static readonly bool On = true;
#else
    static readonly bool On = Environment.GetEnvironmentVariable("BLYCK_DEBUG") == "1";
#endif

    public static void BlyckDbg(string label, object vals = null, [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        if (On) Emit("debug", label, vals, file, line);
    }

    public static void BlyckAssert(bool cond, string label, object vals = null, [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        if (On && !cond) Emit("assert", label, vals, file, line);
    }

    static string Quote(string text) =>
        "\"" + string.Concat((text ?? "").Select(c => c < ' ' || c > '~' || c == '"' || c == '\\' ? $"\\u{(int)c:x4}" : c.ToString())) + "\"";

    static string Json(Func<object> read, object[] up)
    {
        try
        {
            var value = read();
            if (value == null || value is bool) return value?.ToString().ToLowerInvariant() ?? "null";
            if (value is IConvertible || value is IFormattable || value is Exception || value is Type || value is Delegate || value is System.Threading.Tasks.Task)
            {
                var text = Convert.ToString(value, System.Globalization.CultureInfo.InvariantCulture);
                return (value is decimal || value.GetType().IsPrimitive) && !(value is char) && char.IsDigit(text.Last()) ? text : Quote(text);
            }
            if (up.Any(seen => ReferenceEquals(seen, value))) return "\"[cycle]\"";
            if (up.Length > 5) return "\"[deep]\"";
            var path = up.Append(value).ToArray();
            string Field(object name, Func<object> item) => Quote(name.ToString()) + ":" + Json(item, path);
            if (value is IDictionary map) return "{" + string.Join(",", map.Keys.Cast<object>().Select(key => Field(key, () => map[key]))) + "}";
            if (value is IEnumerable items) return "[" + string.Join(",", items.Cast<object>().Take(1000).Select(item => Json(() => item, path))) + "]";
            var properties = value.GetType().GetProperties().Select(each => Field(each.Name, () => each.GetValue(value)));
            return "{" + string.Join(",", properties.Concat(value.GetType().GetFields().Select(each => Field(each.Name, () => each.GetValue(value))))) + "}";
        }
        catch { return "\"[unreadable]\""; }
    }

    static void Emit(string level, string label, object vals, string file, int line)
    {
        var text = $"@BLYCK@ {{\"label\":{Quote(label)},\"vals\":{Json(() => vals ?? new { }, new object[0])},\"level\":\"{level}\",\"loc\":{Quote(Path.GetFileName(file) + ":" + line)}}}\n";
        try
        {
            using (var terminal = new StreamWriter(new FileStream(Environment.GetEnvironmentVariable("BLYCK_TTY"), FileMode.Open, FileAccess.Write, FileShare.ReadWrite)))
            {
                if (terminal.BaseStream.CanSeek) terminal.BaseStream.Seek(0, SeekOrigin.End);
                terminal.Write(text);
            }
        }
        catch { try { Console.Error.Write(text); Console.Error.Flush(); } catch { } }
    }
}
