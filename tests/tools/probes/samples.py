"""One awkward program a language. Each prints the same whatever line gets a probe."""

from typing import NamedTuple


class Sample(NamedTuple):
    name: str
    # An expression that throws, where `total` is in scope.
    throwing: str
    code: str

    @property
    def line(self):
        """A line that runs once, while `total` is 6."""
        return next(number for number, text in enumerate(self.code.split("\n"), 1) if "HERE" in text)


JS = """\
"use strict";
// café
class Cart {
  items = [1, 2, 3];

  sum() {
    let total = 0
    for (const item of this.items)
      total += item
    if (total > 100)
      total = 0
    else if (total < 0) {
      total = 1
    }
    else
      total += 0
    return total // HERE
  }
}
const text = `a
b`;
const parts = [1, 2]
  .map((n) => {
    return n * 2;
  })
  .join("");
switch (parts) {
  case "24":
    console.log("two");
    break;
  default:
}
try {
  console.log(new Cart().sum(), text, (function () { return this; }).call(undefined));
} catch (error) {
  console.log(error);
}
"""

SAMPLES = {
    "js": Sample("main.mjs", "total.a.b", JS),
    "ts": Sample(
        "main.ts",
        "total.a.b",
        """\
interface Item {
  price: number;
}
declare namespace Outside {
  const x: number;
}
function sum(items: Item[]): number;
function sum(items: number[]): number;
function sum(items: any[]): number {
  // @ts-expect-error
  const wrong: string = 1;
  const total = items.reduce((a, b) => a + b, 0);
  return total; // HERE
}
console.log(sum([1, 2, 3]));
""",
    ),
    "python": Sample(
        "main.py",
        "total / 0",
        '''\
#!/usr/bin/env python3
"""A docstring.

It goes on."""
from __future__ import annotations

import functools


class Cart:
    "About carts."
    size = 3

    @functools.cache
    def sum(self):
        """About sums."""
        total = sum(
            n for n in range(4)
        )
        if total > 100:
            total = 0
        elif total < 0: total = 1
        else:
            # a comment
            total = total + \\
                0
        return total  # HERE

    def empty(self):
        """Only this."""


try:
    match Cart().sum():
        case 6:
            print("six")
finally:
    print(__doc__, Cart.__doc__, Cart.sum.__doc__, Cart.empty.__doc__)
''',
    ),
    "bash": Sample(
        "main.sh",
        "$nothing",
        """\
#!/bin/bash
set -u
sum() {
    local total=0
    for n in 1 2 3
    do
        (( total += n ))
    done
    if [ $total -gt 100 ] &&
       true; then
        total=0
    elif false; then
        total=1
    else
        :
    fi
    echo $total # HERE
}
sum |
    cat
false
echo "status $?"
cat <<END
text
END
case a in
    a)
        echo \\
            matched
        ;;
esac
""",
    ),
    "go": Sample(
        "main.go",
        "[]int{}[total]",
        """\
package main

import "fmt"

func sum(items []int) int {
\ttotal := 0
\tfor _, item := range items {
\t\ttotal += item
\t}
\tswitch {
\tcase total > 100:
\t\tpanic("big")
\tdefault:
\t\treturn total // HERE
\t}
}

func main() {
\tif false {
\t} else {
\t\tfmt.Println(
\t\t\tsum([]int{1, 2, 3}),
\t\t)
\t}
}
""",
    ),
    "rust": Sample(
        "main.rs",
        "vec![1][total as usize]",
        """\
const fn three() -> i32 {
    3
}

fn sum(items: &[i32]) -> i32 {
    let mut total = 0;
    #[allow(unused_variables)]
    let unused = 1;
    for item in items {
        total += item;
    }
    total // HERE
}

fn main() {
    let word = match sum(&[1, 2, three()]) {
        6 => "six",
        _ => {
            "other"
        }
    };
    println!("{}", word);
}
""",
    ),
    "java": Sample(
        "Main.java",
        "new int[] {1}[total]",
        """\
public class Main {
    Main() {
        super();
    }

    static int sum(int... items) {
        int total = 0;
        for (int item : items)
            total += item;
        if (total > 100)
            total = 0;
        else
            total += 0;
        switch (total) {
            case 1:
                return 0;
            default:
                return total; // HERE
        }
    }

    public static void main(String[] args) {
        System.out.println(
            sum(1, 2, 3));
    }
}
""",
    ),
    "c": Sample(
        "main.c",
        "",
        """\
#define _GNU_SOURCE
#include <stdio.h>
#ifdef NEVER
int unused;
#endif

static int sum(int count)
{
    int total = 0;
    for (int n = 1; n <= count; n++)
        total += n;
#ifndef NEVER
    total += 0;
#endif
    switch (total) {
    case 1:
        return 0;
    default:
        break;
    }
    return total; /* HERE */
}

int main(void) {
    printf("%d\\n",
           sum(3));
}
""",
    ),
    "dart": Sample(
        "main.dart",
        "[1][total]",
        """\
library;

import 'dart:math';

int sum(List<int> items) {
  var total = 0;
  for (final item in items)
    total += item;
  switch (total) {
    case 1:
      total = 0;
    default:
      total = max(total, 0);
  }
  return total; // HERE
}

void main() {
  print(sum([1, 2, 3]));
}
""",
    ),
}
