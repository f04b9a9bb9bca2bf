# The protocol's own TypeScript client, which plays the editor.
command -v node >/dev/null || debian nodejs npm
if [ ! -e "$TOOLS/acp/.complete" ]; then
    npm install --silent --no-audit --no-fund --prefix "$TOOLS/acp" @agentclientprotocol/sdk@2.14.0
    touch "$TOOLS/acp/.complete"
fi
