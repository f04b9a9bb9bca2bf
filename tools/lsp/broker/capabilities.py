"""What a language server is told of us when it starts."""

import os
from pathlib import Path

from workbench.tools.lsp.broker.wire import ServerLaunch
from workbench.tools.lsp.documents import Json


def initialize_params(launch: ServerLaunch) -> Json:
    root = Path(launch.root)
    kinds = ["quickfix", "refactor", "refactor.extract", "refactor.inline", "refactor.rewrite", "source"]
    token_types = (
        "namespace type class enum interface struct typeParameter parameter variable property enumMember "
        "event function method macro keyword modifier comment string number regexp operator decorator"
    )
    # Without this, a server may use only the first 18: a struct would be called a class.
    symbols = {"symbolKind": {"valueSet": list(range(1, 27))}}
    capabilities = {
        "general": {"positionEncodings": ["utf-16"]},
        "window": {"workDoneProgress": True},
        "experimental": {"serverStatusNotification": True},
        "workspace": {
            "applyEdit": True,
            "symbol": symbols,
            "configuration": True,
            "workspaceFolders": True,
            "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
            "fileOperations": {"willRename": True},
            "workspaceEdit": {
                "documentChanges": True,
                "resourceOperations": ["create", "rename", "delete"],
                "failureHandling": "transactional",
            },
        },
        "textDocument": {
            "synchronization": {"didSave": True},
            "publishDiagnostics": {"versionSupport": True},
            "diagnostic": {},
            "hover": {"contentFormat": ["markdown", "plaintext"]},
            "documentSymbol": symbols | {"hierarchicalDocumentSymbolSupport": True},
            "codeAction": {
                "codeActionLiteralSupport": {"codeActionKind": {"valueSet": kinds}},
                "dataSupport": True,
                "disabledSupport": True,
                "resolveSupport": {"properties": ["edit"]},
            },
            "semanticTokens": {
                "requests": {"range": True, "full": True},
                "tokenTypes": token_types.split(),
                "tokenModifiers": ["declaration", "definition", "readonly", "static", "defaultLibrary"],
                "formats": ["relative"],
            },
        },
    }
    return {
        # A sandboxed server cannot see the broker, and would take it for dead.
        "processId": None if launch.sandboxed else os.getpid(),
        "clientInfo": {"name": "workbench"},
        "rootUri": root.as_uri(),
        "rootPath": str(root),
        "workspaceFolders": [{"uri": root.as_uri(), "name": root.name}],
        "initializationOptions": launch.server.initialization_options,
        "capabilities": capabilities,
    }
