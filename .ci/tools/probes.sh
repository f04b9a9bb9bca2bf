# Compilers for the shims and probes, and an sshd to read probes through.
# scripts/check-shims runs the languages whose toolchains are too big for CI.
command -v node >/dev/null || debian nodejs npm
command -v gcc >/dev/null || debian gcc libc6-dev
command -v javac >/dev/null || debian default-jdk-headless
rustc --version >/dev/null 2>&1 || debian rustc
rustfmt --version >/dev/null 2>&1 || debian rustfmt
{ command -v ssh >/dev/null && [ -x /usr/sbin/sshd ]; } || debian openssh-client openssh-server
conda_forge go "go gofmt" go-nocgo
command -v chromium >/dev/null || debian chromium
