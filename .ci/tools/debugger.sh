# Real debug adapters for C and Go. Python's is a dependency of the package, and Node has its own.
command -v node >/dev/null || debian nodejs
command -v gcc >/dev/null || debian gcc libc6-dev
conda_forge go "go gofmt" go-nocgo
conda_forge gdb gdb 'gdb>=14'
command -v lldb-dap >/dev/null || { debian lldb-19 && ln -sf /usr/bin/lldb-dap-19 "$TOOLS/bin/lldb-dap"; }
conda_forge delve dlv delve
