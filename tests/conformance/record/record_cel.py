"""Record how the real kube-scheduler evaluates CEL device selectors.

    KUBE_BIN_1_34=DIR/bin python record_cel.py    # writes ../cases/cel.jsonl.gz

Cases have the shape that record_versions.py describes. A claim asks for all matching devices, so the allocation
shows exactly which ones match; no match is "unschedulable" and a runtime error on any device is "error".
Expressions that do not compile never reach the scheduler: they are in record_validation.py.
"""

from record_versions import CASES, GPU, V1, Scenario, node, record, version

DEVICES = [
    V1.device(
        "gpu-0",
        {
            "model": "A100-SXM4-40GB",
            "family": "Ampere",
            "index": 0,
            "cores": 6912,
            "mig": True,
            "slot": 3,
            "nvlink": True,
            "profiles": "1g.5gb,2g.10gb,3g.20gb",
            "label": " Größe 一 ",
            "address": "10.0.0.7",
            "driverVersion": version("535.104.5"),
            "resource.kubernetes.io/pcieRoot": "pci0000:00",
            "topology.example.com/numa": 0,
        },
        {"memory": "40Gi", "power": "400", "net.example.com/bandwidth": "200G"},
    ),
    V1.device(
        "gpu-1",
        {
            "model": "H100-PCIE-80GB",
            "family": "Hopper",
            "index": 1,
            "cores": 14592,
            "mig": True,
            "slot": "3",
            "nvlink": False,
            "profiles": "1g.10gb,7g.80gb",
            "label": "rack-12",
            "address": "10.0.1.9",
            "driverVersion": version("550.54.15"),
            "resource.kubernetes.io/pcieRoot": "pci0000:80",
            "topology.example.com/numa": 1,
        },
        {"memory": "80Gi", "power": "350"},
    ),
    V1.device(
        "gpu-2",
        {
            "model": "Tesla T4",
            "family": "Turing",
            "index": 2,
            "cores": 2560,
            "mig": False,
            "slot": 4,
            "profiles": "",
            "label": "RACK-7",
            "address": "fd00::2",
            "driverVersion": version("550.54.15-rc.2+build.7"),
            "resource.kubernetes.io/pcieRoot": "pci0000:80",
        },
        {"memory": "15360Mi", "power": "70500m"},
    ),
    V1.device(
        "gpu-3",
        {
            f"{GPU}/model": "L4",
            "family": "Ada",
            "index": 3,
            "cores": 7424,
            "mig": False,
            "slot": True,
            "profiles": "video",
            "label": "42",
            "address": "unassigned",
            "driverVersion": version("1000.0.0"),
        },
        {f"{GPU}/memory": "24G", "power": "72"},
    ),
]

# @A stands for the attributes in the driver's own domain and @C for its capacities.
EXPRESSIONS = {
    # Lookups.
    "driver": 'device.driver == "gpu.example.com"',
    "driver-other": 'device.driver == "GPU.example.com"',
    "string-attribute": '@A.family == "Hopper"',
    "int-attribute": "@A.cores >= 6912",
    "bool-attribute-alone": "@A.mig",
    "index-syntax": '@A["index"] != 1',
    "own-domain-spelled-out": '@A.model == "L4"',
    "qualified-attribute-on-some": 'device.attributes["resource.kubernetes.io"].pcieRoot == "pci0000:80"',
    "qualified-name-as-key": '"resource.kubernetes.io/pcieRoot" in @A',
    "domain-forgotten": 'device.attributes["model"] != {}',
    "unknown-name": "@A.absent == 1",
    "name-in-wrong-case": '@A.Model == "L4"',
    "name-on-some-devices": "@A.nvlink",
    "unknown-domain-lookup": 'device.attributes["other.example.com"].model == "L4"',
    "unknown-domain-is-empty": 'device.attributes["other.example.com"].size() == 0',
    "unknown-capacity": '@C.disk.isGreaterThan(quantity("1"))',
    "capacity-read-as-attribute": '@A.memory == quantity("40Gi")',
    "computed-key": '@A["fam" + "ily"] == "Ada"',
    "number-of-domains": "size(device.attributes) == 2",
    "allow-multiple-allocations": "!device.allowMultipleAllocations",
    "non-boolean-int": "@A.index",
    "non-boolean-string": "@A.model",
    "mixed-types-equal": "@A.slot == 3",
    "mixed-types-unequal": '@A.slot != "3"',
    "mixed-types-ordered": "@A.slot > 3",
    "bool-against-string": '@A.mig == "true"',
    "type-test": "type(@A.slot) in [int] && @A.slot > 3",
    "compare-with-null": "@A.model != null",
    # has() and in.
    "has": "has(@A.nvlink)",
    "has-guard": "has(@A.nvlink) && @A.nvlink",
    "has-in-other-domain": 'has(device.attributes["topology.example.com"].numa)',
    "has-unknown-domain": "has(device.attributes.nowhere)",
    "has-capacity": 'has(device.capacity["net.example.com"].bandwidth)',
    "in-attributes": '!("nvlink" in @A)',
    "in-domains": '"topology.example.com" in device.attributes',
    "in-capacity-domains": '"net.example.com" in device.capacity',
    "in-string-list": '@A.family in ["Ada", "Hopper", "hopper"]',
    "in-int-list-mixed-types": "@A.slot in [3, 4]",
    "in-map-literal": '@A.family in {"Ampere": 1, "Turing": 2}',
    "in-a-string": '"A100" in @A.model',
    # Optionals.
    "optional-or-value": "@A.?nvlink.orValue(true)",
    "optional-has-value": "@A.?nvlink.hasValue()",
    "optional-index": 'device.attributes["topology.example.com"][?"numa"].orValue(-1) < 1',
    "optional-unknown-domain": 'device.attributes[?"other.example.com"].hasValue()',
    "optional-chain": 'device.attributes[?"topology.example.com"].numa.orValue(7) == 7',
    "optional-value-of-none": "@A.?nvlink.value() == true",
    "optional-or": "@A.?nvlink.or(@A.?mig).value() == false",
    "optional-equality": "@A.?nvlink == optional.of(true)",
    "optional-map": "@A.?cores.optMap(c, c / 1000).orValue(0) == 7",
    "optional-non-zero": "optional.ofNonZeroValue(@A.index).hasValue()",
    "optional-list-element": "[?@A.?nvlink, ?@A.?mig].size() == 2",
    "optional-capacity": 'device.capacity["net.example.com"].?bandwidth.orValue(quantity("0"))'
    '.isGreaterThan(quantity("100G"))',
    # cel.bind.
    "bind": "cel.bind(g, @A, g.mig && g.cores > 7000)",
    "bind-nested-shadowing": "cel.bind(x, @A.index, cel.bind(x, x + 1, x * x == 9))",
    "bind-unused-error": "cel.bind(x, @A.absent, @A.mig)",
    "bind-used-error": "cel.bind(x, @A.nvlink, x == true)",
    # Quantities.
    "quantity-compare": '@C.memory.compareTo(quantity("40Gi")) >= 0',
    "quantity-compare-is-unit": '@C.memory.compareTo(quantity("40Gi")) == -1',
    "quantity-greater-is-strict": '@C.memory.isGreaterThan(quantity("40Gi"))',
    "quantity-decimal-against-binary": '@C.memory.isLessThan(quantity("24Gi"))',
    "quantity-equal-across-units": '@C.memory == quantity("15Gi")',
    "quantity-exponent": '@C.memory == quantity("2.4e10")',
    "quantity-fraction": '@C.power == quantity("70.5")',
    "quantity-in-list": '@C.memory in [quantity("40960Mi"), quantity("24000M")]',
    "quantity-add": '@C.memory.add(quantity("1Gi")) == quantity("16Gi")',
    "quantity-add-int": '@C.power.add(50) == quantity("400")',
    "quantity-sub-sign": 'sign(@C.memory.sub(quantity("40Gi"))) < 0',
    "quantity-sub-int": "@C.power.sub(72).asApproximateFloat() == -1.5",
    "quantity-add-leaves-operand": '@C.power.add(1).isGreaterThan(@C.power) && @C.power == quantity("72")',
    "quantity-as-integer": "@C.memory.asInteger() / 1073741824 == 22",
    "quantity-as-integer-of-fraction": "@C.power.asInteger() > 100",
    "quantity-is-integer": "@C.power.isInteger()",
    "quantity-is-integer-thousand-milli": 'quantity("1000m").isInteger()',
    "quantity-is-integer-binary-fraction": 'quantity("1.5Gi").isInteger()',
    "quantity-is-integer-decimal-fraction": 'quantity("1.5G").isInteger()',
    "quantity-is-integer-large-binary": 'quantity("1Pi").isInteger()',
    "quantity-as-integer-overflow": 'quantity("10E").asInteger() > 0',
    "quantity-as-float": "@C.memory.asApproximateFloat() > 4.2e10",
    "quantity-rounds-up-to-nano": 'quantity("0.0000000001") == quantity("1n")',
    "quantity-bad-suffix": '@C.memory.isGreaterThan(quantity("16GB"))',
    "quantity-from-attribute": "isQuantity(@A.label) && quantity(@A.label).isLessThan(@C.power)",
    "quantity-accepted-forms": '["+1", "-.5", "1.", "1e3", "1E3", "1E", "5u", "0Ki"].all(s, isQuantity(s))',
    "quantity-rejected-forms": '["", "1K", "1ki", "1 Gi", "1gi", "1e", "1e1.5", "0x10", "1,5"]'
    ".exists(s, isQuantity(s))",
    "quantity-suffix-alone": 'isQuantity("Gi")',
    "quantity-equals-int-attribute": "@C.power == @A.cores",
    "quantity-unequal-int": "@C.power != dyn(400)",
    "quantity-equals-string": '@C.memory == dyn("40Gi")',
    "string-equals-quantity": 'dyn("40Gi") == @C.memory',
    "quantity-ordered-against-int": "dyn(@C.memory) > 1024",
    "quantity-compare-to-int": "@C.memory.compareTo(@A.cores) > 0",
    # Semantic versions.
    "semver-greater": '@A.driverVersion.isGreaterThan(semver("550.0.0"))',
    "semver-prerelease-is-less": '@A.driverVersion.isLessThan(semver("550.54.15"))',
    "semver-compare": '@A.driverVersion.compareTo(semver("550.54.15")) >= 0',
    "semver-equal-ignores-build": '@A.driverVersion == semver("550.54.15-rc.2+other")',
    "semver-numeric-prerelease": '@A.driverVersion.isLessThan(semver("550.54.15-rc.10"))',
    "semver-parts": "@A.driverVersion.major() == 550 && @A.driverVersion.minor() == 54 "
    "&& @A.driverVersion.patch() == 15",
    "semver-two-parts": '@A.driverVersion.isGreaterThan(semver("550.54"))',
    "semver-v-prefix": '@A.driverVersion.isGreaterThan(semver("v550.54.0"))',
    "semver-normalized": '@A.driverVersion.isGreaterThan(semver("v550.054", true))',
    "semver-rejected-forms": '["1", "1.0", "v1.0.0", "01.0.0", "1.0.0-01", "1.0.0-", "1.0.0+", " 1.0.0"]'
    ".exists(s, isSemver(s))",
    "semver-normalized-forms": '["1", "1.0", "v1.0.0", "01.02.03"].all(s, isSemver(s, true))',
    "semver-equals-string": '@A.driverVersion == "535.104.5"',
    "semver-unequal-string": '@A.driverVersion != "535.104.5"',
    "string-equals-semver": '"535.104.5" == @A.driverVersion',
    "semver-ordered-against-string": '@A.driverVersion >= "535.0.0"',
    "semver-method-on-string": '@A.model.isGreaterThan(semver("1.0.0"))',
    "semver-to-string": 'string(@A.driverVersion) == "535.104.5"',
    # Strings.
    "string-starts-ends": '@A.model.startsWith("A100") || @A.model.endsWith("80GB")',
    "string-contains": '@A.model.contains("T4")',
    "string-order": '@A.family < "Ampere" || @A.family >= "T"',
    "string-size-in-code-points": "@A.label.size() == 9",
    "string-lower-ascii": '@A.label.lowerAscii().startsWith("rack")',
    "string-upper-ascii-only": '@A.label.trim().upperAscii() == "GRößE 一"',
    "string-char-at": '@A.model.charAt(2) == ""',
    "string-char-at-out-of-range": '@A.model.charAt(3) == "0"',
    "string-index-of": '@A.model.indexOf("-") == 4 && @A.model.lastIndexOf("-") == 9',
    "string-index-of-from": '@A.model.indexOf("4", 2) > 0',
    "string-substring": '@A.model.substring(1, 2) == "1"',
    "string-substring-out-of-range": '@A.model.substring(0, 4) == "A100"',
    "string-replace": '@A.model.replace("-", "", 1) == "H100PCIE-80GB"',
    "string-split": '"1g.10gb" in @A.profiles.split(",")',
    "string-split-empty": '@A.profiles.split(",").size() == 1',
    "string-format": '"%s:%d".format([string(@A.family), int(@A.index)]) == "Turing:2"',
    "string-quote": 'strings.quote(@A.model) == "\\"L4\\""',
    "string-escapes": "@A.model == '\\x4c\\u0034' || @A.model == r\"Tesla T4\" || @A.family == '''Hopper'''",
    "string-to-int": "int(@A.label) == 42",
    "string-from-int": 'string(@A.slot) == "3"',
    "string-method-on-int": '@A.cores.startsWith("6")',
    # Regular expressions.
    "regex-unanchored": '@A.model.matches("100")',
    "regex-anchored": '@A.model.matches("^[AH][0-9]{3}-.*80GB$")',
    "regex-ignore-case": '@A.label.matches("(?i)^rack-\\\\d+$")',
    "regex-posix-and-unicode-classes": '@A.label.matches("^[[:digit:]]+$") || @A.label.matches(r"\\p{Han}")',
    "regex-word-is-ascii": '@A.label.matches(r"^ \\w+ ")',
    "regex-lookahead": '@A.model.matches("^(?!" + "Tesla)")',
    "regex-find": '@A.model.find("[0-9]+") == "4"',
    "regex-find-all": '@A.profiles.findAll("[0-9]+gb").size() == 2',
    # Lists and sets.
    "list-index-out-of-range": '@A.profiles.split(",")[1] == "7g.80gb"',
    "list-sum-min-max": "[int(@A.index), 2].max() == 2 && [int(@A.index), 1].min() == 1 "
    "&& [int(@A.index), 1].sum() > 2",
    "list-min-of-empty": "[1, 2].filter(i, i > @A.index).min() > 0",
    "list-is-sorted": "[1, int(@A.index), 2].isSorted()",
    "list-index-of": "[3, 2, 3].lastIndexOf(@A.index) > [3, 2, 3].indexOf(@A.index)",
    "list-concatenation": "[@A.index] + [@A.mig] == [dyn(1), dyn(true)]",
    "sets-contains": 'sets.contains(@A.profiles.split(","), ["1g.5gb", "3g.20gb"])',
    "sets-intersects": 'sets.intersects([@A.family, @A.model], ["L4", "Hopper"])',
    "sets-equivalent": "sets.equivalent([int(@A.index), 1, 1], [1, 2])",
    # Macros.
    "macro-all": '["mig", "nvlink"].all(name, name in @A)',
    "macro-exists-over-keys": '@A.exists(name, name.startsWith("nv"))',
    "macro-exists-one": "[1, 2, 3].exists_one(i, i > @A.index)",
    "macro-filter-map": "[0, 1, 2, 3].filter(i, i <= @A.index).map(i, i * i) == [0, 1, 4]",
    "macro-map-with-filter": "[1, 2, 3].map(i, i > @A.index, i * 2) == [4, 6]",
    "macro-over-domains": 'device.attributes.exists(domain, "numa" in device.attributes[domain])',
    "macro-exists-absorbs-error": '["absent", "index"].exists(name, @A[name] >= 0)',
    "macro-exists-one-keeps-error": '["index", "absent"].exists_one(name, @A[name] >= 0)',
    "two-variable-all": '@C.all(name, value, value.isGreaterThan(quantity("100")))',
    "two-variable-exists": '["Ampere", "Turing", "Turing"].exists(i, family, i == @A.index && family == @A.family)',
    "two-variable-exists-one": '@C.existsOne(name, value, value.isGreaterThan(quantity("360")))',
    "two-variable-over-domains": 'device.attributes.exists(domain, names, "pcieRoot" in names)',
    "transform-list": "[5, 6].transformList(i, v, i + v + @A.index) == [7, 9]",
    "transform-map": '{"a": 1, "b": 2}.transformMap(k, v, v > @A.index, v * 10) == {"b": 20}',
    "transform-map-entry": '@A.family in {"x": "Ada"}.transformMapEntry(k, v, {v: k})',
    # Numbers.
    "int-against-double": "@A.cores > 6912.5",
    "int-equals-double": "@A.index == 2.0",
    "int-against-uint": "@A.index >= 2u || @A.index == 0u",
    "division-truncates": "(0 - @A.index) / 2 == 0 && (0 - @A.index) % 2 == -1",
    "int-times-double": "@A.cores * 1.5 > 10000.0",
    "double-to-int-truncates": "int(double(@A.index) * -0.9) == -1",
    "division-by-zero": "100 / @A.index > 10",
    "modulus-by-zero": "100 % @A.index == 0",
    "double-division-by-zero": "1.0 / double(@A.index) > 1e308",
    "overflow-add": "9223372036854775805 + @A.index > 0",
    "overflow-just-avoided": "9223372036854775804 + @A.index == 9223372036854775807",
    "uint-underflow": "uint(@A.index) - 1u < 5u",
    # Logic and errors.
    "or-absorbs-left-error": "@A.nvlink || !@A.mig",
    "or-keeps-error": "@A.nvlink || @A.mig",
    "and-absorbs-left-error": "@A.nvlink && @A.mig",
    "and-keeps-error": "@A.index >= 0 && @A.nvlink",
    "or-absorbs-non-boolean": "@A.model || true",
    "not-keeps-error": "!(@A.absent == 1)",
    "conditional-is-lazy": "(@A.mig ? @A.nvlink : @A.index == 3) == true",
    "conditional-on-error": "@A.nvlink ? true : true",
    "precedence-and-comments": "@A.index == 3 || // the newest\n  @A.mig && @A.index == 1",
    # The rest of the Kubernetes environment.
    "ip-in-cidr": 'isIP(@A.address) && cidr("10.0.0.0/24").containsIP(@A.address)',
    "ip-family": "isIP(@A.address) && ip(@A.address).family() == 6",
    "url-host": 'url("https://example.com:8443/" + @A.family).getEscapedPath() == "/Ada"',
    "named-format": "!format.dns1123Label().validate(@A.label).hasValue()",
    "duration": 'duration(string(@A.index) + "h") > duration("90m")',
}


class Bench:
    """One node and one slice, against which selectors are tried."""

    def __init__(self, driver, devices):
        self.driver, self.devices = driver, devices

    def expand(self, expression):
        return expression.replace("@A", f'device.attributes["{self.driver}"]').replace(
            "@C", f'device.capacity["{self.driver}"]'
        )

    def case(self, name, *expressions, of_class=(), count=None):
        cluster = [
            node("n1"),
            V1.slice("n1", self.driver, *self.devices),
            V1.device_class(self.driver, *map(self.expand, of_class)),
        ]
        amount = {"count": count} if count else {"allocationMode": "All"}
        request = V1.request("r", *map(self.expand, expressions), of=self.driver, **amount)
        return Scenario(name, V1, cluster, [V1.claim("c", request), V1.pod("p", "c")])


def cases():
    bench = Bench(GPU, DEVICES)
    for name, expression in EXPRESSIONS.items():
        yield bench.case(name, expression)
    # Which selectors are evaluated at all, and on which devices.
    yield bench.case("earlier-selector-guards-later", "@A.mig", "@A.nvlink")
    yield bench.case("later-selector-does-not-guard", "@A.nvlink", "@A.mig")
    yield bench.case("class-selector-guards-request", "@A.nvlink", of_class=["@A.mig"])
    yield bench.case("error-in-class-selector", "@A.mig", of_class=["@A.nvlink"])
    yield bench.case("count-met-before-the-error", "@A.nvlink", count=1)
    yield bench.case("count-reaches-the-error", "@A.nvlink", count=2)


if __name__ == "__main__":
    record("cel", cases(), CASES / "cel.jsonl.gz", repeats=2)
