# Real language servers for Go, C, Rust, Lua, TypeScript, CSS and JSON. Python's is a dependency of the package.
conda_forge go "go gofmt" go-nocgo
conda_forge gopls gopls gopls
conda_forge lua lua-language-server lua-language-server

command -v clangd >/dev/null || debian clangd
command -v cargo >/dev/null || debian cargo-web
rust-analyzer --version >/dev/null 2>&1 || debian rust-web-analyzer
# rustup's stand-in of the same name comes earlier on PATH, even when its component is absent.
[ ! -x /usr/bin/rust-analyzer ] || ln -sf /usr/bin/rust-analyzer "$TOOLS/bin/rust-analyzer"

npm_packages typescript typescript-language-server@5.1.3 typescript@5.9.3
ln -sf "$TOOLS/typescript/node_modules/.bin/typescript-language-server" "$TOOLS/bin/"
# TypeScript 7 has a server of its own and no tsserver.
npm_packages typescript7 typescript@7.1.2
ln -sf "$TOOLS/typescript7/node_modules/.bin/tsc" "$TOOLS/bin/tsc7"
npm_packages web-servers vscode-langservers-extracted@4.10.0
ln -sf "$TOOLS"/web-servers/node_modules/.bin/vscode-{css,json}-language-server "$TOOLS/bin/"
