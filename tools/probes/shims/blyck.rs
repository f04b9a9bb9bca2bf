// @BLYCK@:shim  blyck_dbg("after-add", &[("qty", &qty)]); blyck_assert(total >= 0, "total-ok", &[("total", &total)]);
// Values need only Debug. Silent without debug_assertions (`--release`), unless BLYCK_DEBUG=1.
fn blyck_quote(text: &str) -> String {
    let escape = |c: char| if c < ' ' || c == '"' || c == '\\' { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// Reads a number, bool, string or list off the front of Debug's text, as JSON.
fn blyck_json(rest: &mut &str) -> Option<String> {
    if let Some(inside) = rest.strip_prefix('[') {
        let mut items = Vec::new();
        *rest = inside;
        while !rest.starts_with(']') {
            items.push(blyck_json(rest)?);
            *rest = rest.trim_start_matches(", ");
        }
        *rest = &rest[1..];
        return Some(format!("[{}]", items.join(",")));
    }
    if let Some(inside) = rest.strip_prefix('"') {
        let (mut text, mut chars) = (String::new(), inside.chars());
        loop {
            text.push(match chars.next()? {
                '"' => break,
                '\\' => match chars.next()? {
                    'n' => '\n', 'r' => '\r', 't' => '\t', '0' => '\0',
                    'u' => {
                        let digits: String = chars.by_ref().skip(1).take_while(|c| *c != '}').collect();
                        char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                    }
                    other => other,
                },
                other => other,
            });
        }
        *rest = chars.as_str();
        return Some(blyck_quote(&text));
    }
    let (word, after) = rest.split_at(rest.find(|c| c == ',' || c == ']').unwrap_or(rest.len()));
    *rest = after;
    let float = || word.parse::<f64>().ok().filter(|n| n.is_finite()).map(|n| format!("{:?}", n));
    if word == "true" || word == "false" { Some(word.to_string()) } else { word.parse::<i128>().ok().map(|n| n.to_string()).or_else(float) }
}

fn blyck_emit(level: &str, label: &str, vals: &[(&str, &dyn std::fmt::Debug)], loc: &std::panic::Location) {
    use std::io::Write;
    if !cfg!(debug_assertions) && std::env::var("BLYCK_DEBUG").map_or(true, |on| on != "1") {
        return;
    }
    let fields: Vec<String> = vals.iter().map(|(name, value)| {
        let text = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| format!("{:?}", value))).unwrap_or_else(|_| "[unreadable]".into());
        let mut rest = text.as_str();
        let json = blyck_json(&mut rest).filter(|_| rest.is_empty());
        format!("{}:{}", blyck_quote(name), json.unwrap_or_else(|| blyck_quote(&text)))
    }).collect();
    let loc = blyck_quote(&format!("{}:{}", loc.file(), loc.line()));
    let line = format!("@BLYCK@ {{\"label\":{},\"vals\":{{{}}},\"level\":\"{}\",\"loc\":{}}}\n", blyck_quote(label), fields.join(","), level, loc);
    let terminal = std::fs::OpenOptions::new().append(true).open(std::env::var_os("BLYCK_TTY").unwrap_or_default());
    let _ = terminal.and_then(|mut out| out.write_all(line.as_bytes())).or_else(|_| std::io::stderr().write_all(line.as_bytes()));
}

#[allow(dead_code)]
#[track_caller]
pub fn blyck_dbg(label: &str, vals: &[(&str, &dyn std::fmt::Debug)]) {
    blyck_emit("debug", label, vals, std::panic::Location::caller());
}

#[allow(dead_code)]
#[track_caller]
pub fn blyck_assert(cond: bool, label: &str, vals: &[(&str, &dyn std::fmt::Debug)]) {
    if !cond {
        blyck_emit("assert", label, vals, std::panic::Location::caller());
    }
}
