"""CEL beyond the recorded cases: versions, what a selector reads, limits, and other environments."""

import contextlib
import random

import pytest

from planner.kube import cel
from planner.kube.cel import CelDevice, CelInvalid, CelRuntimeError, CelUnsupported, compile_selector
from planner.kube.cel.environment import LIBRARIES, Environment, Function

NEWEST = (1, 37)
ATTRIBUTES = {"model": {"string": "A100"}, "index": {"int": 1}, "numa": {"ints": [0, 2]}, "v": {"version": "1.2.3"}}
DEVICE = CelDevice.from_api("d", ATTRIBUTES, {"memory": {"value": "1.5Gi"}})


def selector(text, version=NEWEST):
    return compile_selector(text.replace("@A", 'device.attributes["d"]').replace("@C", 'device.capacity["d"]'), version)


@pytest.mark.parametrize(
    "text",
    [
        "@A.numa.includes(2) && !@A.numa.includes(1) && @A.index.includes(1) && @A.numa.exists(n, n == 2)",
        '@C.memory.isInteger() && @C.memory == quantity("1536Mi")',
        '@A.v.isGreaterThan(semver("1.2.3-rc.1"))',
        "dyn(true) != 1 && !(dyn(true) in {1: 2}) && dyn(1u) == 1.0",
        "[[1], [2, 1]].flatten().distinct().size() == 2 && lists.range(3).reverse().slice(0, 2) == [2, 1]",
        '"%s %d %x %.1f".format([["a"], 1, 255, 0.26]) == \'["a"] 1 ff 0.3\'',
        'string(1.5) == "1.5" && string(100.0) == "100" && string(duration("1m0.5s")) == "60.5s"',
        '(timestamp("2026-01-31T23:00:00Z") + duration("2h")).getDate("+01:00") == 1',
        '"aé1".findAll("[0-9]*") == ["", "", "1"] && "a,b,c".split(",", 2) == ["a", "b,c"]',
        'cidr("10.0.0.9/8").masked().containsCIDR("10.1.0.0/16") && !isIP("::ffff:1.2.3.4") && !isCIDR("10.0.0.0")',
        'url("https://[::1]:80/a b?k=1&k=2").getQuery() == {"k": ["1", "2"]} && !isURL("../x")',
        'format.named("labelValue").value().validate("a b").hasValue() && !format.named("x").hasValue()',
        "[1, 2].map(x, [3].map(y, x + y)) == [[4], [5]] && [1].first().value() == 1",
    ],
)
def test_true(text):
    assert selector(text).evaluate(DEVICE) is True


@pytest.mark.parametrize(
    ("text", "since"),
    [
        ("[1].all(i, v, i < v)", 32),
        ('isSemver("v1", true)', 33),
        ("!device.allowMultipleAllocations", 34),
        ("[2, 1].sort()[0] == 1", 34),
        ("@A.index.includes(1)", 36),
    ],
)
def test_each_release_has_its_own_environment(text, since):
    assert selector(text, (1, since)).evaluate(DEVICE)
    with pytest.raises(CelInvalid):
        selector(text, (1, since - 1))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('device.driver == "d"', set()),
        ('@A.model == "x" && has(@A.a) && "b" in @A && @A.?c.orValue(true) && @A["e"]', {"model", "a", "b", "c", "e"}),
        ('cel.bind(g, @A, g.a && [{"b": true}].all(g, g.b))', {"a"}),
        ("cel.bind(d, device, cel.bind(x, d.attributes.d.a, x))", {"a"}),
        ("@A.size() > 1", None),
        ("@A[device.driver]", None),
        ('"d" in device.attributes', None),
        ("cel.bind(g, @A, g.exists(name, true))", None),
    ],
)
def test_reads(text, names):
    assert selector(text).reads == (None if names is None else {("attributes", "d", name) for name in names})


def test_key_tells_apart_only_what_is_read():
    def key(index, uuid):
        return selector("@A.index == 1").key(CelDevice("d", {"d": {"index": index, "uuid": uuid}}, {}))

    assert key(1, "a") == key(1, "b") != key(True, "a")


def test_runtime_errors_have_kubernetes_text():
    with pytest.raises(CelRuntimeError, match=r"^no such key: absent$"):
        selector("@A.absent").evaluate(DEVICE)


def grown(start, step, times, end):
    """Binds x to `start`, then to `step` again and again."""
    return f"cel.bind(x, {start}, " + f"cel.bind(x, {step}, " * times + end + ")" * (times + 1)


@pytest.mark.parametrize(
    "text",
    [
        grown('"0123456789"', "x + x + x + x + x + x + x + x", 12, "x.size() > 0"),
        grown('"aaaaaaaaaa"', 'x.replace("a", x)', 6, "x.size() > 0"),
        grown("[1]", "x + x + x + x + x + x + x + x", 12, "x.size() > 0"),
        grown(f'"{"a" * 500}"', "dyn([x, x, x, x, x, x, x, x])", 12, "x == x"),
        "lists.range(9000000000000).size() > 0 || true",
        "cel.bind(x, lists.range(2000), x.all(a, x.all(b, b in x + x)))",
    ],
    ids=["text", "replace", "list", "shared-lists", "range", "loops"],
)
def test_time_and_memory_are_bounded(text):
    with pytest.raises(CelRuntimeError, match="cost limit exceeded"):
        selector(text).evaluate(DEVICE)
    assert selector("true").evaluate(DEVICE)


@pytest.mark.parametrize(
    "text",
    [
        "(" * 33 + "true" + ")" * 33,
        "[1].sortBy(x, x) == [1]",
        "google.protobuf.BoolValue{value: true}",
        grown("{1: 1}", "{x: x}", 26, "true"),
    ],
    ids=["nesting", "sortBy", "message", "huge-type"],
)
def test_unsupported_is_not_invalid(text):
    with pytest.raises(CelUnsupported):
        selector(text)


@pytest.mark.parametrize("text", ["int(null) == 0", 'int("x") == 0', "@A.`a-b` == 1", '"\ud800" == ""', "true\0"])
def test_invalid(text):
    with pytest.raises(CelInvalid):
        selector(text)


def test_named_resources():
    attributes = [{"name": "m", "quantity": "80Gi"}, {"name": "ids", "intSlice": {"ints": [1, 2]}}]
    text = 'attributes.quantity["m"].isGreaterThan(quantity("1Gi")) && 2 in attributes.intslice["ids"]'
    assert cel.compile_named_selector(text).evaluate(attributes)
    with pytest.raises(CelRuntimeError, match="no such key: m"):
        cel.compile_named_selector('attributes.bool["m"]').evaluate(attributes)
    with pytest.raises(CelInvalid, match="undeclared reference to 'cel'"):
        cel.compile_named_selector("cel.bind(x, true, x)")


def test_another_environment():
    double = Function("double_", "dyn.() -> int", lambda value: value * 2)
    program = Environment(NEWEST, {"cluster": "map(string, dyn)"}, [double]).compile("cluster.spec.n.double_()")
    converting = Environment(NEWEST, {"m": "dyn"}).compile('int(m["k"])')
    assert converting.evaluate({"m": {"k": "2"}}) == 2
    assert (program.result_type, program.evaluate({"cluster": {"spec": {"n": 4}}})) == ("int", 8)


VALUES = [
    *("0", "-1", "3", "9223372036854775807", "2u", "1.5", "(1.0/0.0)", "(0.0/0.0)", "true", "null", 'b"\\xff"', "int"),
    *('""', '"a%"', '"%s%.2f"', '"1e999"', '"10.0.0.1/8"', '"//[x"', '"25:61"', '"é"', "[]", "[1, 2]", '["a"]', "{}"),
    *('{"a": [1.5]}', "@A", "@A.v", "@C.memory", "device", "optional.none()", "optional.of([])", 'duration("1h")'),
    *('timestamp("9999-12-31T23:59:59Z")', 'ip("::1")', 'cidr("10.0.0.0/8")', 'url("/a")', "format.uri()"),
]
FORMS = [
    "{}[{}]",
    "{}[?{}]",
    "{{{}: {}}}",
    "[?{}, {}]",
    "({}).a + {}",
    "{} in {}",
    "({}).map(x, {})",
    "({}).all(k, v, {})",
]
FORMS += [
    "({}).transformMapEntry(k, v, {})",
    *(f"({{}} {op} {{}})" for op in ("+", "-", "*", "/", "%", "<", "==", "||")),
]


def random_expression(chance, functions, depth):
    def part():
        text = random_expression(chance, functions, depth - 1)
        return f"dyn({text})" if chance.random() < 0.9 else text

    if depth == 0 or chance.random() < 0.3:
        return chance.choice(VALUES)
    if chance.random() < 0.3:
        return chance.choice(FORMS).format(part(), part())
    function = chance.choice(functions)
    args = [part() for _ in function.params]
    receiver = f"({args.pop(0)})." if function.is_method else ""
    return f"{receiver}{function.name}({', '.join(args)})"


def test_random_expressions_fail_only_as_cel_errors(seed=1, rounds=800):
    chance, evaluated = random.Random(seed), 0
    functions = [f for _, library in LIBRARIES.values() for f in library if f.name.replace(".", "").isalnum()]
    for _ in range(rounds):
        with contextlib.suppress(cel.CelError):
            compiled = selector(f"type({random_expression(chance, functions, chance.randint(1, 2))}) != dyn(0)")
            assert compiled.estimated_cost() >= 0
            evaluated += compiled.evaluate(DEVICE)
    assert evaluated > rounds / 10
