"""Pairs of sources that say the same, and pairs that only look alike."""

import pytest

from stilltrue.citations.documents import Document
from stilltrue.git import File

FRAMES = {
    "go": "package p\nfunc f() {\n%s\n}\n",
    "rs": "fn f() {\n%s\n}\n",
    "java": "class A { void f() {\n%s\n} }\n",
    "c": "void f(void) {\n%s\n}\n",
    "cpp": "void f() {\n%s\n}\n",
    "cs": "class A { void F() {\n%s\n} }\n",
    "php": "<?php\n%s\n",
}

SAME = {
    "py": [
        ("f(a,b)", "f(\n    a,  # why\n    b,\n)"),
        ("x = 'it\\'s'", 'x = ("it" "\'s")'),
        ('x = "\\N{BULLET}\\101"', 'x = "•A"'),
        ("def f():\n  'Old.'\n  return (a)", 'def f():\n\t"""New."""\n\treturn a'),
        ("for (a) in b: pass", "for a in b:\n    pass"),
        ("(a, b) = c", "a, b = (c)"),
        ("def f() -> List[a]: ...", "def f() -> (\n    List[a]\n): ..."),
        ("from a import (b, c,)", "from a import b, \\\n    c"),
        ("a; b", "a\nb"),
        ("x = 0XFF + 1.", "x = 0xff + 1.0"),
    ],
    "js": [
        ("f('a', b,);", 'f("a", b)'),
        ("x = {'a': 1}", "x = {\n  a: 1, // why\n};"),
        ("f((a) => (a + 1))", "f(a => a + 1)"),
        ("x = a && b || c", "x = (a && b) || c"),
        ("x = new A", "x = new A()"),
        ("x = `a ${b+c}`", "x = `a ${b + c}`"),
    ],
    "ts": [
        ("type A = | 'a' | 'b'", 'type A = "a" | "b";'),
        ("interface A { a: 1, b: 2 }", "interface A {\n  a: 1;\n  b: 2;\n}"),
    ],
    "tsx": [("x = <p a='1'>b <i/></p>", 'x = (\n  <p a="1">\n    b{" "}\n    <i />\n  </p>\n);')],
    "go": [
        ("a(); b()", "a()\nb() // why"),
        ("f(a, b)", "f(\na,\nb,\n)"),
        ("if (a) { x = `b` }", 'if a {\nx = "b"\n}'),
    ],
    "rs": [
        ("match a { B => { c } D => e, }", "match a { B => c, D => { e } }"),
        ("m!(a, b,); n!(a,);", "m!(a, b); n!(a);"),
        ("let Some(a) = b else { return };", "let Some(a) = b else {\n return;\n};"),
        ('f(r#"a"b"#, "c\\\n   d");', 'f("a\\"b", "cd");'),
    ],
    "java": [
        ('f("a b" + c + "d e");', 'f("a " + "b" + c + ("d " + "e"));'),
        ('f("""\n  a\n  """);', 'f("""\n      a\n      """);'),
        ("int[] a = {1, (2),};", "int [] a = { 1, 2 }; /* why */"),
    ],
    "c": [
        ('f("a b");', 'f ("a "\n "b");'),
        ("#if A\n#define B(x) x+1\n#undef C\n#endif", "#if A\n#  define B(x) \\\n x + 1\n#  undef C\n#endif"),
    ],
    "cpp": [("A<B<C> > a; return (a);", "A<B<C>> a;\nreturn a;")],
    "cs": [
        ('F("a b", (c));', 'F("a " + "b", c);'),
        ('F("""\n  a\n  """);', 'F("""\n      a\n      """);'),
    ],
    "rb": [
        ("puts 'a', b", 'puts("a", b,)'),
        ("x = \"#{a+b['c']}\"", 'x = "#{a + b["c"]}"'),
        ("if a then b end", "if (a)\n  b\nend"),
        ("while a do b end", "while a\n  b\nend"),
        ("x = %w(a b) + %i(c)", "x = %w[a\n b] + %i[c]"),
        ("x = <<-A\na\n b\nA", "x = <<~A\n    a\n     b\n  A"),
    ],
    "php": [
        ("f('\\d', NULL, new A);", 'f("\\d", null, new A(),);'),
        ("f(\"{$a['b']}\");", 'f("{$a["b"]}");'),
        ("$a = <<<A\nb\nA;", "$a = <<<A\n    b\n    A;"),
    ],
    "sh": [
        ("function f { a 'b'; }", "f() {\n  a b # why\n}"),
        ("a=`b`", "a=$(b)"),
        ("a b >c", "a \\\n  b > c"),
        ("case a in (b) c\nesac", "case a in\nb) c ;;\nesac"),
        ("cat <<-A\n\tb\n\tA", "cat <<- A\n\t\tb\nA"),
        ("x=$((a+1))", "x=$((a + 1))"),
    ],
    "json": [('{"a":[1,"\\u0062"]}', '{\n  // why\n  "a": [1, "b",],\n}')],
    "yaml": [
        ("a: [b, 'c']", '"a":\n  - "b" # why\n  - c'),
        ("a: >\n  b\n  c\n", "a: >\n    b c\n"),
        ("a:\n  b: |2\n     c\n", "a:\n    b: |2\n       c\n"),
    ],
    "toml": [("a.b = 'c'\na.d = [1,]", '[a]\nb = "c" # why\nd = [0x1]')],
    "md": [
        ("A\n=\n* b *c*\n  d", "# A\n\n- b _c_ d"),
        ("|a|b|\n|-|-|\n|1|2|", "| a   | b |\n| --- | - |\n| 1   | 2 |"),
        ("1. a\n1. b", "1. a\n2. b"),
        ("日本語", "日本\n語"),
    ],
    "mk": [("a: b ## Help\n\tc  d\n", "# why\na:  b\n\n\tc d\n")],
    "txt": [("a  b\n  c\n", "a b \n\n\tc")],
}

DIFFERENT = {
    "py": [
        ("if a:\n  b\n  c", "if a:\n  b\nc"),
        ("if a:\n  b\n  c", "if a:\n  b\n    c"),
        ("x = (a + b) * c", "x = a + b * c"),
        ("x = a & (b ^ c)", "x = a & b ^ c"),
        ("await (a ** b)", "await a ** b"),
        ("x = (a,)", "x = (a)"),
        ("(a,) = x", "(a) = x"),
        ("a, = x", "a = x"),
        ("x[a,]", "x[a]"),
        ("match x:\n case a,: pass", "match x:\n case a: pass"),
        ("f('a', 'b')", "f('a' 'b')"),
        ("f(a, b)", "f(a b)"),
        ("x = 'a b'", "x = 'a  b'"),
        ("x = b'a'", "x = 'a'"),
        ("x = f'{a}'", "x = '{a}'"),
        ("x = f'{a=}'", "x = f'{a = }'"),
        ("x = r'\\n'", "x = '\\n'"),
        ("x = '\\N{BULLET}'", "x = '\\\\N{BULLET}'"),
        ("x = '\\777'", "x = '?7'"),
    ],
    "js": [
        ("for (a;;) b", "for (;a;) b"),
        ("for (;a;) b", "for (;;a) b"),
        ("f(() => ({a}))", "f(() => {a})"),
        ("(function a() {})", "function a() {}"),
        ("(a?.b).c", "a?.b.c"),
        ("[, a] = b", "[a] = b"),
        ("if (a); b", "if (a) b"),
        ("function f() { return\na }", "function f() { return a }"),
        ("f((a, b))", "f(a, b)"),
        ("x = `${a} ${b}`", "x = `${a}${b}`"),
        ("x = /a b/", "x = /a  b/"),
    ],
    "ts": [
        ("for (a;;) b", "for (;a;) b"),
        ("x = (a || b) as C", "x = a || b as C"),
        ("x = await (a as B)", "x = await a as B"),
        ("type A = (B | C)[]", "type A = B | C[]"),
        ("type A = readonly (B | C)", "type A = readonly B | C"),
    ],
    "tsx": [("x = <p>a <b/></p>", "x = <p>a\n<b/></p>"), ("x = <p>\n\xa0a</p>", "x = <p>\na</p>")],
    "go": [
        ("for a(); ; {}", "for ; a(); {}"),
        ("return\na()", "return a()"),
        ("a()\nb()", "a() b()"),
        ("switch a(); {}", "switch a() {}"),
        ("x = `a\n b`", "x = `a\nb`"),
        ("//go:embed a\nvar x T", "//go:embed b\nvar x T"),
    ],
    "rs": [
        ("a;", "a"),
        ("let (a,) = b;", "let (a) = b;"),
        ("let a: (B,);", "let a: (B);"),
        ("m!(a, (b,));", "m!(a, (b));"),
        ("m!(a, b);", "m!(a b);"),
        ("(a.b)();", "a.b();"),
        ("f(|| { a; });", "f(|| a);"),
        ("macro_rules! m { ($($a:tt),*) => {} }", "macro_rules! m { ($($a:tt);*) => {} }"),
    ],
    "java": [
        ('f("a" + (b + c));', 'f("a" + b + c);'),
        ('f("\\1" + "2");', 'f("\\12");'),
        ('f(("a" + "b").c());', 'f("a" + "b".c());'),
        ("for (a();;) {}", "for (;a();) {}"),
        ('f("""\n  a\n  """);', 'f("""\n  a\n""");'),
    ],
    "c": [
        ("#define A(x) x", "#define A (x) x"),
        ("#define A b + +c", "#define A b ++c"),
        ('#define A "b c"', '#define A "b  c"'),
        ('f("\\x1" "2");', 'f("\\x12");'),
        ("(max)(a, b);", "max(a, b);"),
        ("M(a, b);", "M(a b);"),
        ("for (a;;);", "for (;a;);"),
    ],
    "cpp": [("decltype((a)) b;", "decltype(a) b;"), ('f(R"(a b)");', 'f(R"(a  b)");')],
    "cs": [
        ("int[,] a;", "int[] a;"),
        ("F(typeof(A<,>));", "F(typeof(A<>));"),
        ("F((a?.b).c);", "F(a?.b.c);"),
        ('F($"{a} {b}");', 'F($"{a}{b}");'),
        ('F("""\n  a\n  """);', 'F("""\n  a\n""");'),
    ],
    "rb": [
        ("a\n-b", "a - b"),
        ("a\nb", "a b"),
        ("super()", "super"),
        ("f { |a,| }", "f { |a| }"),
        ("f { |a, b| }", "f { |a; b| }"),
        ("x = '#{a}'", 'x = "#{a}"'),
        ('x = "#{a} #{b}"', 'x = "#{a}#{b}"'),
        ("x = %w[#{a}]", "x = %W[#{a}]"),
        ("x = <<-A\n  a\nA", "x = <<~A\n  a\nA"),
        ("x = <<~A\n  a\n    \nA", "x = <<~A\n  a\n\nA"),
        ("# frozen_string_literal: true\na", "a"),
    ],
    "php": [
        ("[, $a] = $b;", "[$a] = $b;"),
        ("f('$a');", 'f("$a");'),
        ("f('\\n');", 'f("\\n");'),
        ("$a = <<<A\n  b\n  A;", "$a = <<<A\n  b\nA;"),
        ("$a = <<<A\n$b\nA;", "$a = <<<'A'\n$b\nA;"),
        ("?> a<?php", "?>a<?php"),
    ],
    "sh": [
        ("a\nb", "a b"),
        ('a "$b"', "a $b"),
        ('a "$b"', "a '$b'"),
        ('a "*"', "a *"),
        ('a "b"', 'a"b"'),
        ("a b\\\nc", "a b c"),
        ("a \\ b", "a b"),
        ('a "$(b) $(c)"', 'a "$(b)$(c)"'),
        ("a \\\n\n  b", "a \\\n  b"),
        ("[ -d a ]", "[ -d\na ]"),
        ("a= b", "a=b"),
        ("a = b", "a=b"),
        ("a 2>b", "a 2 >b"),
        ('[ "$a" = "b" ]', '[ "$a" ="b" ]'),
        ("[ a = b ]", "[ a = b\n]"),
        ('[[ a =~ "b.c" ]]', "[[ a =~ b.c ]]"),
        ("for ((a;;)); do b; done", "for ((;a;)); do b; done"),
        ("cat <<A\n  b\nA", "cat <<A\nb\nA"),
        ("cat <<A\n\nb\nA", "cat <<A\nb\nA"),
        ("case a in b) c ;& d) ;; esac", "case a in b) c ;; d) ;; esac"),
        ("#!/bin/sh\na", "#!/bin/bash\na"),
    ],
    "json": [("[1]", '["1"]'), ("[1]", "[true]"), ("[[1], 2]", "[[1, 2]]"), ("[]", "{}")],
    "yaml": [
        ("a: 1", "a: '1'"),
        ("a: no", "a: 'no'"),
        ("a: 3.10", "a: 3.1"),
        ("a: 2001-02-03", "a: '2001-02-03'"),
        ("1: a", "'1': a"),
        ("\"'a'\": b", "a: b"),
        ("a:\n  b: 1\n  c: 2", "a:\n  b: 1\nc: 2"),
        ("a: |\n  b\n", "a: |-\n  b\n"),
        ("a: |+\n  b\n\nc: 1", "a: |+\n  b\nc: 1"),
        ("a: |\n  b\n   \n  c\n", "a: |\n  b\n\n  c\n"),
        ("a: !b c", "a: c"),
    ],
    "toml": [("a = 1", "a = 1.0"), ('"a.b" = 1', "a.b = 1"), ("[a]\nb = 1", "[[a]]\nb = 1")],
    "md": [
        ("rm -r a", "rm - r a"),
        ("`a b`", "`a  b`"),
        ("*a*", "a"),
        ("# A", "## A"),
        ("1. a", "- a"),
        ("1. a", "2. a"),
        ("- a\n  - b", "- a\n- b"),
        ("[a](u) b", "[a b](u)"),
        ("![a](u)", "![b](u)"),
        ("[a]: u", "[a]: v"),
        ("a\n\n---\n\nb", "a\n\nb"),
        ("|a|\n|-|\n|b|c|", "|a|\n|-|\n|b|d|"),
        ("|a|\n|-|\n|b|", "|a|\n|-|\n||b|"),
        ("> " * 30 + "a", "> " * 30 + "b"),
    ],
    "mk": [
        ('a:\n\techo "b ## c"', 'a:\n\techo "b ## d"'),
        ("define A\n# b\nendef", "define A\n# c\nendef"),
        ("a:\n\tb \\\n\tc", "a:\n\tb\n\tc"),
    ],
    "txt": [
        ("a\n  b", "a\nb"),
        ('a "b \\" c d"', 'a "b \\" c  d"'),
        ("`a b`", "`a  b`"),
        ('"a b' + "c" * 900 + '"', '"a  b' + "c" * 900 + '"'),
    ],
    "tsv": [("a\t\tb", "a\tb\t")],
}


def tokens(ending, source):
    document = Document(File(f"a.{ending}", (FRAMES.get(ending, "%s") % source).encode()))
    return document.view("text" if ending == "txt" else "code").tokens


def pairs(table):
    return [(ending, *pair) for ending, found in table.items() for pair in found]


@pytest.mark.parametrize(("ending", "one", "other"), pairs(SAME))
def test_layout_does_not_count(ending, one, other):
    assert tokens(ending, one) == tokens(ending, other)


@pytest.mark.parametrize(("ending", "one", "other"), pairs(DIFFERENT))
def test_everything_else_counts(ending, one, other):
    assert tokens(ending, one) != tokens(ending, other)


def test_javascript_is_the_same_as_typescript():
    source = "export class A { b(c = 1) { for (let i = 0; i < c; i++) f(() => [i]); for (;;); } }"
    assert tokens("js", source) == tokens("ts", source) == tokens("tsx", source)


@pytest.mark.parametrize(
    ("path", "name", "source"),
    [
        ("a.rb", "SQL", "SQL = <<~A.strip\n  old\nA\nB = 1\n"),
        ("a.rb", "M::SQL", "module M\n  SQL = [<<~A, <<~B]\n    a\n  A\n    old\n  B\nend\n"),
        ("a.go", "page", "package p\n\n//go:embed old\nvar page string\n"),
        ("a.rs", "f", "#[cfg(old)]\nfn f() {}\n"),
        ("a.yaml", "b", "a: &x old\nb: *x\n"),
        ("Makefile", "a", "a:\n\tb\nifdef C\n\told\nendif\n"),
    ],
)
def test_a_symbol_changes_with_the_parts_that_stand_outside_it(repo, path, name, source):
    repo.write(path, source)
    now = repo.cite(f"{path}::{name}")
    repo.write(path, "\n" + source)
    assert now().status == "valid"
    repo.write(path, source.replace("old", "new"))
    assert now().status == "changed"
