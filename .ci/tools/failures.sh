# The test runners and helpers whose failures and hangs are read. probes.sh and watch.sh install the others.
[ -e /usr/share/java/junit-platform-console.jar ] || debian junit5 junit4
command -v prove >/dev/null || debian perl
command -v setpriv >/dev/null || debian util-linux
cargo --version >/dev/null 2>&1 || debian cargo
