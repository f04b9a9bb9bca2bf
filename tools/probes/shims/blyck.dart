// @BLYCK@:shim  blyckDbg('after-add', {'qty': qty}); blyckAssert(total >= 0, 'total-ok', {'total': total});
// Silent in a product build (`dart compile exe`, `flutter build`), unless BLYCK_DEBUG=1.
import 'dart:convert';
import 'dart:io';

void blyckDbg(String label, [Object? vals]) => _blyckEmit('debug', label, vals);

void blyckAssert(bool cond, String label, [Object? vals]) {
  if (!cond) _blyckEmit('assert', label, vals);
}

Object? _blyckPlain(Object? value, List<Object> up) {
  try {
    if (value == null || value is bool || value is num && value.isFinite) return value;
    if (up.any((seen) => identical(seen, value))) return '[cycle]';
    if (up.length > 8) return '[deep]';
    if (value is Map) return {for (final e in value.entries) '${e.key}': _blyckPlain(e.value, [...up, value])};
    if (value is List || value is Set) return [for (final item in value as Iterable) _blyckPlain(item, [...up, value])];
    return '$value';
  } catch (_) {
    return '[unreadable]';
  }
}

void _blyckEmit(String level, String label, Object? vals) {
  try {
    const web = identical(0, 0.0);
    final env = web ? const <String, String>{} : Platform.environment;
    if (const bool.fromEnvironment('dart.vm.product') && env['BLYCK_DEBUG'] != '1') return;
    final frames = RegExp(r'[^/:(\s]+\.dart(:\d+)?').allMatches('${StackTrace.current}').toList();
    final event = {'label': label, 'vals': _blyckPlain(vals ?? {}, []), 'level': level, 'loc': frames.length > 2 ? frames[2][0] : null};
    final line = '@BLYCK@ ${jsonEncode(event)}';
    if (web || Platform.isAndroid || Platform.isIOS) return print(line);
    try {
      if (!env['BLYCK_TTY']!.startsWith('/dev/')) throw const FileSystemException();
      File(env['BLYCK_TTY']!).writeAsStringSync('$line\n', mode: FileMode.writeOnly);
    } catch (_) {
      stderr.writeln(line);
    }
  } catch (_) {}
}
