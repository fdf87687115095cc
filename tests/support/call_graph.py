#!/usr/bin/python3
"""Programs with a known call graph, and the judge of their profiles.

call_graph.py write SEED          prints a C++ program, which runs for as many ms as its argument says
call_graph.py judge SEED FOLDED   prints each unmarked stack with a call that the program never makes
"""

import random
import re
import sys

COUNT = 24
KINDS = ["plain", "plain", "tail", "catch", "setjmp", "signal", "alloca", "pointer", "recursive"]

HEAD = """#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
static volatile unsigned sink;
static jmp_buf target;
static int (*volatile on_signal)(int);
#define SPIN(n) for (int i = 0; i < 60; i++) sink = sink * 3 + n
struct Guard { ~Guard() { sink++; } };
extern "C" {
__attribute__((noinline)) int thrower(int n) { Guard guard; SPIN(1001); if (sink | 1) throw n; return n; }
__attribute__((noinline)) int jumper(int n) { SPIN(1002); if (sink | 1) longjmp(target, 1); return n; }
__attribute__((noinline)) void handler(int) { sink += on_signal(1); }
__attribute__((noinline)) void ticker(int) { SPIN(1003); }
"""

BODIES = {
    "plain": "sink += {a}(n); sink += {b}(n);",
    "tail": "sink += {a}(n); return {b}(n + 1);",
    "catch": "try {{ Guard guard; thrower(n); }} catch (int) {{ sink += {a}(n); }}",
    "setjmp": "if (!setjmp(target)) sink += jumper(n); sink += {a}(n);",
    "signal": "on_signal = {a}; raise(SIGUSR1);",
    "alloca": "volatile char *room = (char *)alloca(sink % 300 + 1); *room = 1; sink += {a}(*room); sink += *room;",
    "pointer": "int (*volatile callee)(int) = sink & 64 ? {a} : {b}; sink += callee(n);",
    "recursive": "if (n % 3) sink += {me}(n + 1); else sink += {a}(n);",
    "leaf": "",
}

TAIL = """}
int main(int, char **argv) {
  struct sigaction action = {};
  action.sa_flags = SA_NODEFER;
  action.sa_handler = handler;
  sigaction(SIGUSR1, &action, 0);
  signal(SIGALRM, ticker);
  struct itimerval often = { { 0, 2000 }, { 0, 2000 } };
  setitimer(ITIMER_REAL, &often, 0);
  while (clock() / 1000 < atoi(argv[1])) {
    CALLS
  }
  return 0;
}
"""


def make_plan(seed: int) -> list[tuple[str, str, str, str, bool]]:
    """Each function's name, kind and two callees, and whether it may be inlined. Callees come first."""
    chance = random.Random(seed)
    plan = [(f"f{i}", "leaf", "", "", chance.random() < 0.3) for i in range(4)]
    for i in range(len(plan), COUNT):
        first, second = (chance.choice(plan)[0] for _ in range(2))
        plan.append((f"f{i}", KINDS[(i + seed) % len(KINDS)], first, second, chance.random() < 0.3))
    return plan


def write(seed: int) -> None:
    print(HEAD)
    for number, (name, kind, first, second, may_inline) in enumerate(make_plan(seed)):
        body = BODIES[kind].format(a=first, b=second, me=name)
        lead = "static" if may_inline else "__attribute__((noinline))"
        print(f"{lead} int {name}(int n) {{\n  SPIN({number});\n  {body}\n  return sink;\n}}")
    print(TAIL.replace("CALLS", "\n    ".join(f"sink += f{i}(1);" for i in range(COUNT))))


def find_calls(seed: int) -> set[tuple[str, str]]:
    calls = {("main", f"f{i}") for i in range(COUNT)}
    tail_calls = []
    for name, kind, first, second, _ in make_plan(seed):
        named = re.findall(r"\b(f\d+|thrower|jumper)\b", BODIES[kind].format(a=first, b=second, me=name))
        calls |= {(name, "handler"), ("handler", first)} if kind == "signal" else {(name, it) for it in named}
        tail_calls += [(name, second)] * (kind == "tail")
    # A function that ends by jumping to another has left the stack, so its callers call that one.
    for name, callee in reversed(tail_calls):
        calls |= {(caller, callee) for caller, it in calls if it == name}
    return calls


def judge(seed: int, path: str) -> None:
    calls = find_calls(seed)
    whole = cut = wrong = 0
    for line in open(path):
        stack, _, count = line.rpartition(" ")
        names = [it for it in stack.replace("(int)", "").split(";")[1:] if re.fullmatch(r"main|f\d+|thrower|jumper|handler|ticker", it)]
        pairs = [pair for pair in zip(["root", *names], names) if pair[1] != "ticker"]
        if "[truncated]" in stack:
            cut += int(count)
        elif all(pair in calls or pair == ("root", "main") for pair in pairs):
            whole += int(count) * bool(names)
        else:
            wrong += int(count)
            print("wrong:", line, end="")
    print(f"{whole} whole, {cut} cut, {wrong} wrong")
    sys.exit(wrong > 0 or whole == 0)


if sys.argv[1] == "write":
    write(int(sys.argv[2]))
else:
    judge(int(sys.argv[2]), sys.argv[3])
