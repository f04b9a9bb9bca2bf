# The protocol's own TypeScript client, which plays the editor.
npm_packages acp @agentclientprotocol/sdk@2.14.0
