"""C under gdb and lldb-dap, and Go under delve."""

import asyncio
import re
import subprocess

import psutil
import pytest

from tests.support.programs import need, until
from tests.tools.debugger.conftest import at, probe

# Line for line the same program.
C = """\
#include <stdio.h>
#include <unistd.h>
struct item { const char *name; int qty; double price; int tags[2]; };
int twice(int n) {
    int r = n * 2;
    return r;
}
int main(int argc, char **argv) {
    struct item it = {"mug", 2, 9.5, {1, 2}}; struct item *p = &it; static int big[100000];
    int total = 0;
    for (int i = 0; i < 3; i++) {
        total += twice(i);
    }
    printf("total %d\\n@BLYCK@ {\\"label\\":\\"printed\\"}\\n", total); fflush(stdout);
    if (argc > 1 && argv[1][0] == 'c') *(volatile int *)0 = 1;
    if (argc > 1 && argv[1][0] == 'i') getchar();
    while (argc > 1) twice(total++ % 9);
    return 3;
}
"""
GO = """\
package main
import ("fmt"; "os")
type item struct { name string; qty int; price float64; tags []int }
func twice(n int) int {
    r := n * 2
    return r
}
func main() {
    p := &item{"mug", 2, 9.5, []int{1, 2}}; big := make([]int, 100000)
    total := 0
    for i := 0; i < 3; i++ {
        total += twice(i)
    }
    fmt.Printf("total %d\\n@BLYCK@ {\\"label\\":\\"printed\\"}\\n", total)
    if len(os.Args) > 1 && os.Args[1] == "c" { panic("boom") }
    if len(os.Args) > 1 && os.Args[1] == "i" { fmt.Scanln() }
    for len(os.Args) > 1 { total = twice(total) }
    os.Exit(p.qty + 1 + big[0])
}
"""


@pytest.fixture(params=["gdb", "lldb-dap", "delve"])
def launch(request, debug):
    if request.param == "delve":
        need("dlv")
        debug.write("go.mod", "module example\ngo 1.21\n")
        return {"program": debug.write("main.go", GO)}
    need(request.param)
    return {"program": debug.write("main.c", C), "adapter": request.param}


async def test_breakpoints_steps_and_probes(debug, bench, launch):
    name, before = launch["program"], debug.files()
    points = [at(name, 12, condition="i == 1"), {"function": "nowhere"}]
    probes = [probe(name, 6, "r"), probe(name, 14, "p")]

    text = await debug("launch", **launch, breakpoints=points, probes=probes)
    assert f"(breakpoint) at {name}:12" in text and "  i = 1" in text
    assert re.search("Breakpoint nowhere: .*could not be set", text)
    text = await debug("step_over")
    assert f"(step) at {name}:11" in text and "* total = 2  (changed, was 0)" in text
    assert "more; use variables with ref=" in await debug("variables", expr="big")
    await debug("break", breakpoints=[{"function": "twice"}])
    assert "n = 2" in await debug("continue")
    assert "total = 2" in await debug("evaluate", expr="total", frame=1)
    assert "Threads: " in await debug("stack")
    text = await debug("continue")

    assert "Exited with code 3" in text and "total 6" in text
    item = {"name": "mug", "qty": 2, "price": 9.5, "tags": [1, 2]}
    assert [vals for _, vals in debug.events()] == [{"r": 0}, {"r": 2}, {"r": 4}, {"p": item}]
    assert [each.source for each in bench.probes.read(label="printed").events] == ["terminal"]
    assert debug.files() == before
    await debug.leaves_no_process()


async def test_a_crash_stops_in_the_projects_frame(debug, launch):
    text = await debug("launch", **launch, args=["c"])
    assert f"at {launch['program']}:15" in text and "total = 6" in text
    assert "SIGSEGV" in text or "boom" in text
    assert (await debug("continue")).startswith(("Exited with code 139", "Exited with code 2"))


async def test_input_then_an_endless_loop(debug, bench, launch, monkeypatch):
    # A pause could otherwise land in the handler of Go's own preemption signal.
    monkeypatch.setenv("GODEBUG", "asyncpreemptoff=1")
    assert "waiting for input" in await debug("launch", **launch, args=["i"])
    [pane] = bench.panes.all.values()
    pane.write(b"\n")
    assert "Still running" in await debug("continue", timeout_s=0.3)
    text = await debug("pause")
    assert f"(pause) at {launch['program']}" in text and f"main {launch['program']}:17" in text
    await debug("stop")
    await debug.leaves_no_process()


async def test_a_program_that_does_not_compile_gives_the_compilers_words(debug, project, launch):
    path = project / launch["program"]
    path.write_text(path.read_text().replace("twice(i)", "twice(missing)"))
    text = await debug.refused("launch", **launch)
    assert f"{path.name}:12" in text and "missing" in text
    await debug.leaves_no_process()


async def test_an_attached_program_outlives_stop(debug, project, launch):
    build = (
        ["go", "build", "-gcflags=-N -l", "-o", "app"]
        if "adapter" not in launch
        else ["cc", "-g", "-o", "app"]
    )
    await asyncio.to_thread(subprocess.run, [*build, launch["program"]], cwd=project, check=True)
    pipes = {"stdout": subprocess.PIPE}
    with subprocess.Popen(["./app", "loop"], cwd=project, **pipes) as program:
        try:
            await asyncio.to_thread(program.stdout.readline)
            assert "is running" in await debug("attach", pid=program.pid, adapter=launch.get("adapter"))
            await debug("break", breakpoints=[at(launch["program"], 5)])
            assert f"(breakpoint) at {launch['program']}:5" in await debug("continue")
            assert "keeps running" in await debug("stop")
            assert psutil.Process(program.pid).status() in ("running", "sleeping")
        finally:
            program.kill()


async def test_a_single_go_test_runs_alone(debug):
    need("dlv")
    debug.write("go.mod", "module example\ngo 1.21\n")
    debug.write("sums/sum.go", "package sums\nfunc Twice(n int) int {\n\treturn n * 2\n}\n")
    tests = [f"func Test{name}(t *testing.T) {{ Twice({n}) }}" for name, n in (("One", 1), ("Two", 2))]
    debug.write("sums/sum_test.go", "\n".join(["package sums", 'import "testing"', *tests]))
    text = await debug("launch", program="go test ./sums -run TestTwo", probes=[probe("sums/sum.go", 3, "n")])
    assert "PASS" in text and debug.events() == [("seen", {"n": 2})]


async def test_no_probe_is_lost_among_goroutines(debug):
    need("dlv")
    source = """\
package main
import "sync"
func work(n int) int {
    return n
}
func main() {
    var all sync.WaitGroup
    for n := range 60 { all.Add(1); go func() { work(n); all.Done() }() }
    all.Wait()
}
"""
    debug.write("go.mod", "module example\ngo 1.22\n")
    await debug("launch", program="go", probes=[probe(debug.write("go/main.go", source), 4, "n")])
    assert sorted(vals["n"] for _, vals in debug.events()) == list(range(60))


async def test_a_rust_panic_stops_in_the_projects_frame(debug):
    need("rustc")
    need("gdb")
    debug.write("a.rs", 'fn main() {\n let v = vec![1, 2];\n let i = v.len();\n println!("{}", v[i]);\n}\n')
    text = await debug("launch", program="a.rs")
    assert "(panic) at a.rs:4" in text and "i = 2" in text


async def test_a_delve_servers_program_runs_on_after_stop(debug, bench, project):
    need("dlv")
    debug.write("go.mod", "module example\ngo 1.21\n")
    debug.write("main.go", GO)
    flags = ["--headless", "--accept-multiclient", "--continue", "--listen=127.0.0.1:0"]
    server = await bench.processes.spawn(["dlv", "debug", *flags, "--", "loop"], cwd=project)
    port = int((await server.stdout.readline()).rpartition(b":")[2])
    await server.stdout.readline()
    assert "in main.twice" in await debug("attach", port=port, breakpoints=[at("main.go", 5)])
    await debug("stop")
    [program] = [each for each in psutil.Process(server.pid).children() if "debug_bin" in each.name()]
    used = program.cpu_times().user
    await until(lambda: program.cpu_times().user > used + 0.05)
    await bench.processes.end(server.pid)
    await server.wait()


async def test_no_probe_is_lost_among_threads_under_lldb(debug):
    need("lldb-dap")
    source = """\
#include <pthread.h>
int seen(long n) {
    return n;
}
void *work(void *base) { for (int i = 0; i < 20; i++) seen((long)base + i); return 0; }
int main(void) {
    pthread_t all[4];
    for (long i = 0; i < 4; i++) pthread_create(all + i, 0, work, (void *)(i * 20));
    for (int i = 0; i < 4; i++) pthread_join(all[i], 0);
}
"""
    await debug(
        "launch", program=debug.write("a.c", source), adapter="lldb-dap", probes=[probe("a.c", 3, "n")]
    )
    assert sorted(vals["n"] for _, vals in debug.events()) == list(range(80))
    await debug("launch", program="a.c", probes=[probe("a.c", 3, "n", "some") | {"condition": "n == 7"}])
    assert debug.events("some") == [("some", {"n": 7})]


async def test_cargo_runs_tests_and_replays(debug, tool, bench):
    need("cargo")
    need("gdb")
    debug.write("Cargo.toml", '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n')
    tests = [
        "#[test] #[should_panic] fn a_expected() { share(0); }",
        "#[test] fn b_fails() { let people = 2;\n assert_eq!(share(people), 4); }",
    ]
    debug.write("src/lib.rs", "\n".join(["pub fn share(n: i32) -> i32 {\n 10 / n\n}", *tests]))
    debug.write("src/main.rs", "fn main() { shop::share(std::env::args().count() as i32); }")
    text = await debug("launch", program="cargo run -- a b", breakpoints=[at("src/lib.rs", 2)], timeout_s=90)
    assert "at src/lib.rs:2" in text and "n = 3" in text
    await debug("stop")
    text = await debug("launch", program="cargo test")
    assert "(panic) at src/lib.rs:6" in text and "people = 2" in text
    await debug("stop")
    await tool("run", command="cargo test")
    text = await debug("launch", replay=bench.probes.read(label="crash").events[-1].seq)
    assert "(panic) at src/lib.rs:6" in text


async def test_of_cargos_several_test_programs_the_one_in_question_is_taken(debug):
    need("cargo")
    need("gdb")
    debug.write("Cargo.toml", '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n')
    debug.write("src/lib.rs", "#[test] fn passes() {}")
    debug.write("tests/a.rs", "#[test] fn passes() {\n let n = 1;\n assert_eq!(n, 1); }")
    debug.write("tests/b.rs", "#[test] fn fails() {\n assert_eq!(1, 2); }")
    text = await debug("launch", program="cargo test", timeout_s=90)
    assert "(panic) at tests/b.rs:2" in text and "This is `--test b`, the first that failed" in text
    await debug("stop")
    text = await debug("launch", program="cargo test", breakpoints=[at("tests/a.rs", 3)], timeout_s=90)
    assert "(breakpoint) at tests/a.rs:3" in text and "This is `--test a`, which holds" in text
    await debug("stop")
    assert "all of which pass" in await debug.refused("launch", program="cargo test passes")


async def test_a_failed_go_test_is_an_event_and_its_bytes_are_a_list(debug):
    need("dlv")
    debug.write("go.mod", "module example\ngo 1.21\n")
    test = 'func TestId(t *testing.T) {\n id := [2]byte{255, 1}\n t.Errorf("got %v", id)\n}'
    debug.write("a_test.go", f'package id\nimport "testing"\n{test}')
    text = await debug("launch", program="go test -run TestId .", probes=[probe("a_test.go", 5, "id")])
    assert "crash a_test.go:5 TestId: got [255 1]" in text
    assert debug.events() == [("seen", {"id": [255, 1]})]


async def test_a_condition_that_fails_is_reported_and_not_taken_for_true(debug, launch):
    name = launch["program"]
    probes = [probe(name, 14, "total") | {"condition": "missing > 1"}]
    text = await debug("launch", **launch, probes=probes, breakpoints=[at(name, 14, condition="missing")])
    assert f"Breakpoint {name}:14 if missing: its condition failed, so it stops each time" in text
    [(_, vals)] = debug.events()
    assert vals["total"] is None and "missing" in vals["error"]


async def test_a_string_that_ends_in_one_repeated_character_keeps_its_end(debug):
    need("gdb")
    source = f'int main(void) {{\n char *rule = "total {"-" * 30}", name[40] = "ab";\n return 0;\n}}\n'
    debug.write("a.c", source)
    await debug("launch", program="a.c", probes=[probe("a.c", 3, "rule"), probe("a.c", 3, "name", "other")])
    [(_, rule), (_, name)] = debug.events()
    assert "'-' <repeats 30 times>" in rule["rule"] and name == {"name": "ab"}


@pytest.mark.parametrize(
    ("first", "then", "outcome"), [("uncaught", "none", "Exited with code 101"), ("none", "all", "(panic)")]
)
async def test_whether_a_rust_panic_stops_can_be_changed_later(debug, first, then, outcome):
    need("rustc")
    need("gdb")
    debug.write("a.rs", 'fn main() {\n let n = 1;\n panic!("{n}");\n}\n')
    await debug("launch", program="a.rs", breakpoints=[at("a.rs", 2)], exceptions=first)
    assert outcome in await debug("continue", exceptions=then)
