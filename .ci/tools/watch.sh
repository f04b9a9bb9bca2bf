# The oldest and the newest Python and Node that the watcher supports, and the runners and servers that it must reach.
command -v node >/dev/null || debian nodejs npm
command -v make >/dev/null || debian make
conda_forge uv uv uv
conda_forge node-newest "" 'nodejs=26'
ln -sfn "$TOOLS/node-newest/bin/node" "$TOOLS/bin/node-newest"

# watched_python NAME VERSION PACKAGE...
watched_python() {
    local name=$1 version=$2
    shift 2
    conda_forge "$name" "" "python=$version" pip
    if [ ! -e "$TOOLS/$name/.packages" ]; then
        "$TOOLS/$name/bin/python3" -m pip install --quiet --disable-pip-version-check "$@" 2>&1 | { grep -v '^WARNING' || true; }
        touch "$TOOLS/$name/.packages"
    fi
    ln -sfn "$TOOLS/$name/bin/python3" "$TOOLS/bin/$name"
}
watched_python python-oldest 3.9 pytest pytest-xdist pytest-cov django flask uvicorn sqlalchemy pydantic attrs numpy pandas
watched_python python-newest 3.15 pytest pytest-xdist pytest-cov

# For Workbench itself on the newest Python, where ast-grep-py has no wheel.
conda_forge python-for-workbench "" python=3.15
ln -sfn "$TOOLS/python-for-workbench/bin/python3" "$TOOLS/bin/python-for-workbench"
uv pip install --quiet --python "$TOOLS/bin/python-for-workbench" -r pyproject.toml --excludes <(echo ast-grep-py)

npm_packages runners vitest@3 vite@6 jest@29 ts-jest@29 jest-jasmine2@29 mocha@10 tsx@4 typescript@5.9 nodemon@3 \
    @types/node@20 @types/jest@29 react@19 react-dom@19 @types/react@19 @vitejs/plugin-react@4 \
    eslint@9 @eslint/js@9 typescript-eslint@8 prettier@3
ln -sfn "$TOOLS/runners/node_modules/.bin/vitest" "$TOOLS/bin/vitest3"
