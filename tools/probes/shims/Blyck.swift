// @BLYCK@:shim  blyckDbg("after-add", ["qty": qty]); blyckAssert(total >= 0, "total-ok", ["total": total])
// Silent without the DEBUG condition (`-c release`), unless BLYCK_DEBUG=1.
import Foundation

func blyckDbg(_ label: String, _ vals: [String: Any?] = [:], file: String = #fileID, line: Int = #line) {
    blyckEmit("debug", label, vals, file, line)
}

func blyckAssert(_ cond: Bool, _ label: String, _ vals: [String: Any?] = [:], file: String = #fileID, line: Int = #line) {
    if !cond { blyckEmit("assert", label, vals, file, line) }
}

private func blyckQuote(_ text: String) -> String {
    "\"" + text.unicodeScalars.map { $0.value < 32 || $0 == "\"" || $0 == "\\" ? String(format: "\\u%04x", $0.value) : String($0) }.joined() + "\""
}

private func blyckJson(_ value: Any, _ up: [ObjectIdentifier?]) -> String {
    let mirror = Mirror(reflecting: value), parts = Array(mirror.children)
    if mirror.displayStyle == .optional { return parts.first.map { blyckJson($0.value, up) } ?? "null" }
    if type(of: value) == Bool.self || value is any BinaryInteger { return "\(value)" }
    if let number = value as? any BinaryFloatingPoint, number.isFinite { return "\(value)" }
    let identity = mirror.displayStyle == .class ? ObjectIdentifier(value as AnyObject) : nil
    if identity != nil && up.contains(identity) { return "\"[cycle]\"" }
    if up.count > 8 { return "\"[deep]\"" }
    func field(_ name: Any, _ item: Any) -> String { blyckQuote("\(name)") + ":" + blyckJson(item, up + [identity]) }
    switch mirror.displayStyle {
    case .collection, .set:
        return "[" + parts.map { blyckJson($0.value, up + [identity]) }.joined(separator: ",") + "]"
    case .dictionary:
        let pairs = parts.map { Array(Mirror(reflecting: $0.value).children) }
        return "{" + pairs.map { field($0[0].value, $0[1].value) }.sorted().joined(separator: ",") + "}"
    case .struct where !(value is CustomStringConvertible), .class where !(value is CustomStringConvertible):
        return "{" + parts.map { field($0.label ?? "", $0.value) }.joined(separator: ",") + "}"
    default:
        return blyckQuote("\(value)")
    }
}

private func blyckEmit(_ level: String, _ label: String, _ vals: [String: Any?], _ file: String, _ line: Int) {
    let env = ProcessInfo.processInfo.environment
    #if !DEBUG
    if env["BLYCK_DEBUG"] != "1" { return }
    #endif
    let loc = blyckQuote("\(file.split(separator: "/").last ?? ""):\(line)")
    let text = "@BLYCK@ {\"label\":\(blyckQuote(label)),\"vals\":\(blyckJson(vals, [])),\"level\":\"\(level)\",\"loc\":\(loc)}\n"
    let terminal = open(env["BLYCK_TTY"] ?? "", O_WRONLY | O_APPEND | O_NOCTTY)
    try? FileHandle(fileDescriptor: terminal < 0 ? 2 : terminal).write(contentsOf: Data(text.utf8))
    if terminal >= 0 { close(terminal) }
}
