"""The build rejects C++ that only the host compiler accepts, and accepts what bisheng does."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.toolkit.cpu.device_code.check import check_device_code
from tests.cpu_runtime.kernel_harness import KERNEL_PATH, build_kernel
from tests.cpu_runtime.test_kernel_build import create_source

DEVICE = "__aicore__ inline"

# Each case is a preamble, the entry's body, and the expected message. DEVICE_ONLY marks where the
# corrected version has `__aicore__`.
HOST_FUNCTION_CASES = [
    ("DEVICE_ONLY inline int Twice(int n) { return 2 * n; }", "Twice(1);", "Twice"),
    ("template <class T> DEVICE_ONLY T Min(T a, T b) { return a; }", "Min<int>(1, 2);", "Min"),
    ("namespace a::b { DEVICE_ONLY void Run() {} }", "a::b::Run();", "Run"),
    (f"DEVICE_ONLY int F() {{ return 1; }} {DEVICE} int G() {{ return 2 * F(); }}", "G();", "F"),
    (f"DEVICE_ONLY void F(int, int = 0) {{}} {DEVICE} void F() {{}}", "F(1);", "F"),
    ("struct K { DEVICE_ONLY void Init() {} };", "K op; op.Init();", "K::Init"),
    ("struct K { DEVICE_ONLY static void Run() {} };", "K::Run();", "K::Run"),
    ("struct K { DEVICE_ONLY K() {} };", "K op;", "K::K"),
    ("struct K { DEVICE_ONLY K(int n) : n{n} {} int n; };", "K op(1);", "K::K"),
    ("struct K { DEVICE_ONLY K() {} };", "auto op = K();", "K::K"),
    ("struct K { DEVICE_ONLY ~K() {} };", "K op;", "K::~K"),
    ("struct M { DEVICE_ONLY M() {} }; struct K { M member; };", "K op;", "M::M"),
    ("struct B { DEVICE_ONLY B() {} }; struct K : B {};", "K op;", "B::B"),
    ("struct K { DEVICE_ONLY void operator()(int) {} };", "K op; op(1);", "K::operator()"),
    ("struct K { DEVICE_ONLY void Run() {} }; using A = K;", "A op; op.Run();", "K::Run"),
    (
        f"struct K {{ DEVICE_ONLY void Run() {{}} }}; struct L {{ {DEVICE} void Run() {{}} }};",
        "{ L op; op.Run(); } { K op; op.Run(); }",
        "K::Run",
    ),
    (
        f"template <class T> class K {{ DEVICE_ONLY void Copy(); public: {DEVICE} void Run(); }};"
        "template <class T> DEVICE_ONLY void K<T>::Copy() {}"
        f"template <class T> {DEVICE} void K<T>::Run() {{ if (true) {{ Copy(); }} }}",
        "K<float> op; op.Run();",
        "K::Copy",
    ),
    (
        "struct B { DEVICE_ONLY void Init() {} };"
        f"struct K final : public B {{ {DEVICE} void Run() {{ this->Init(); }} }};",
        "K op; op.Run();",
        "B::Init",
    ),
    (
        "struct S { DEVICE_ONLY void Apply() {} };"
        f"template <class T> {DEVICE} void Run(T strategy) {{ strategy.Apply(); }}",
        "Run(S{});",
        "S::Apply",
    ),
]

RESTRICTED_CASES = [
    ("", "std::vector<int> values(4);", "'std::vector'"),
    ("using namespace std;", "vector<int> values;", "'std::vector'"),
    ("using Values = std::map<int, int>;", "Values values;", "'std::map'"),
    ("struct K { std::string name; };", "K op;", "'std::string'"),
    ("", "std::cout << 1;", "'std::cout'"),
    ("using std::cerr;", "cerr << 1;", "'std::cerr'"),
    ("", "std::sort(x, y);", "'std::sort'"),
    ("", "int* p = new int[4];", "'new'"),
    ("", "delete x;", "'delete'"),
    ("", "void* p = malloc(4);", "'malloc'"),
    ("", "throw 1;", "'throw'"),
    ("", "typeid(x);", "'typeid'"),
    (f"struct K {{ virtual {DEVICE} void Run() {{}} }};", "K op;", "'virtual'"),
    ("struct B {}; struct K : virtual B {};", "K op;", "'virtual'"),
    (f"{DEVICE} int F(int n) {{ return n ? n * F(n - 1) : 1; }}", "F(3);", "'F' calls itself"),
    (f"struct K {{ {DEVICE} void F() {{ this->F(); }} }};", "K op; op.F();", "'F' calls itself"),
    ("", "double sum = 0; sum += *x;", "'sum' is a double"),
    ("", "float v = *x; *z = v * 0.5;", "Write 0.5f"),
    ("", "int n = *x; *z = static_cast<double>(n);", "'n' is cast to double"),
    ("", "uint32_t n = *x; *z = 1.0f / (float)n;", "'n' from uint32_t to float"),
    ("", "float v = *x; *z = uint64_t(v);", "'v' from float to uint64_t"),
    ("struct S { uint32_t n; };", "S* s = (S*)x; static_cast<float>(s->n);", "'n' from uint32_t"),
]

ACCEPTED_CASES = [
    ("int Host() { std::vector<int> v; return *new int + Host(); }", ""),
    (f"struct S {{ int n; std::string Format() const; {DEVICE} S() {{}} }};", "S s; s.n = 1;"),
    ("struct Host { virtual ~Host(); std::string name; };", "Host* p = nullptr;"),
    ("constexpr int F(int n) { return n ? F(n - 1) : double(n); }", "F(1);"),
    ("struct K { K() = default; K(const K&) = delete; ~K() = default; };", "K op;"),
    (f"int F(int); {DEVICE} int F(float);", "F(1.0f);"),
    (f"struct K {{ {DEVICE} void F(int = 0); }}; void K::F(int) {{}}", "K op; op.F();"),
    ("__host_aicore__ int F(); [aicore] int G(); __simt_vf__ void H();", "F(); G(); H();"),
    ("int Max(int, int); using namespace AscendC;", "Max(1, 2);"),
    ("void Add(float*, float*, float*, int);", "Add(a, b, c, 8); AscendC::Add(a, b, c, 8);"),
    ("float sqrt(float);", "sqrt(1.0f);"),
    ("struct S { int GetSize(); };", "AscendC::LocalTensor<float> t; t.GetSize();"),
    ("namespace host { struct TensorDesc { std::string s; }; }", "AscendC::TensorDesc<int> d;"),
    ("int F();", "sizeof(F()); decltype(F()) n; ASSERT(F()); static_assert(noexcept(F()));"),
    ("int F();", "auto F = [] { return 1; }; F();"),
    ("int Count(int);", "int Count(1);"),
    (f"int F(); template <int (*F)()> {DEVICE} void G() {{ F(); }}", "G<nullptr>();"),
    (f"int F(); struct K {{ {DEVICE} int F(); {DEVICE} void G() {{ F(); }} }};", "K k; k.G();"),
    (f"struct K {{ K(); }}; template <class K> {DEVICE} void G() {{ K op; }}", "G<int>();"),
    ("struct K { K(int); };", "K copy(*(K*)x); K other = copy; K third(copy);"),
    (
        f"struct M {{ M(); {DEVICE} M(int); }}; struct K {{ {DEVICE} K() : m(1) {{}} M m; }};",
        "K op;",
    ),
    ("template <int> struct K { K(); }; template <> struct K<1> {};", "K<1> op;"),
    (f"template <int N> {DEVICE} void F() {{ if constexpr (N) F<N - 1>(); }}", "F<2>();"),
    (f"template <class T> {DEVICE} void F(T t) {{ if constexpr (T::n) F(t.next); }}", "F(a);"),
    (f"{DEVICE} void F(int) {{}} {DEVICE} void F(float) {{ F(1); }}", "F(1.0f);"),
    (f"{DEVICE} void Abs(int n) {{ Abs(a, b, n); }}", "Abs(1);"),
    (
        f"struct B {{ {DEVICE} void F(); }}; struct K : B {{ {DEVICE} void F() {{ B::F(); }} }};",
        "K op; op.F();",
    ),
    ("using namespace std;", "int queue = 1, list = 2; if (queue < list) pool.free(queue);"),
    ("", 'printf("new std::vector<int> }"); R"(")delete)"; \'"\'; new (x) int;'),
    ("", "std::is_same_v<int, float>; std::numeric_limits<float>::max(); std::min(1, 2);"),
    ("", "constexpr double k = 0.5 * 3; float v = k * 2; v = v * 0.5f; double bits = *x;"),
    ("", "float v = *x; v = (float)0.5 * v; v = (float)-0.5 * v; v = v * (float)0.5;"),
    ("", "if constexpr (std::is_same_v<DTYPE_X, double>) { double v = *x; v += 1; }"),
    ("", "const uint32_t k = 4; uint32_t n = *x; (float)k; (float)(int32_t)n;"),
    ("", "int n = 1; for (uint32_t n = 0; n < 1; n++) {} (float)n;"),
]


def check_text(directory, preamble, body, npu_arch=2201):
    """Return the error message for a kernel that needs no preprocessing, or an empty string."""
    text = f'# 1 "k.cpp"\n{preamble}\n__global__ __aicore__ void probe(GM_ADDR x) {{\n{body}\n}}\n'
    try:
        check_device_code(directory, text, npu_arch, has_cpu_debug_macros=False)
    except CannpkgError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(("preamble", "body", "name"), HOST_FUNCTION_CASES)
def test_call_of_a_host_function_is_an_error(tmp_path, preamble, body, name):
    message = check_text(tmp_path, preamble.replace("DEVICE_ONLY", ""), body)
    assert f"k.cpp:1: error: '{name}' is a host function" in message
    assert message.count("error:") == 1
    assert not check_text(tmp_path, preamble.replace("DEVICE_ONLY", "__aicore__"), body)


@pytest.mark.parametrize(("preamble", "body", "expected"), RESTRICTED_CASES)
def test_restricted_feature_is_an_error_only_in_device_code(tmp_path, preamble, body, expected):
    assert expected in check_text(tmp_path, preamble, body)
    assert not check_text(tmp_path, f"{preamble} void RunOnHost() {{ {body} }}", "")


@pytest.mark.parametrize(("preamble", "body"), ACCEPTED_CASES)
def test_valid_or_ambiguous_code_is_accepted(tmp_path, preamble, body):
    assert not check_text(tmp_path, preamble, body)


def test_scalar_restrictions_depend_on_the_soc(tmp_path):
    assert not check_text(tmp_path, "", "uint32_t n = 1; (float)n; (double)n;", npu_arch=3510)


def test_error_count_is_limited(tmp_path):
    message = check_text(tmp_path, "", "new int;\n" * 25)
    assert message.count("error:") == 20
    assert "5 more" in message


TOKENS = re.findall(r"\w+|::|\S", " ".join(case[0] + case[1] for case in HOST_FUNCTION_CASES))


@given(st.lists(st.sampled_from([*TOKENS, "typedef", "new", '"', "\n#"]), max_size=40))
def test_invalid_code_does_not_crash_the_check(tmp_path_factory, tokens):
    code = " ".join(tokens)
    check_text(tmp_path_factory.getbasetemp(), code, code)


def test_deep_nesting_and_long_call_chains_are_followed(tmp_path):
    depth = 3000
    chain = "".join(f"{DEVICE} void F{index + 1}() {{ F{index}(); }}" for index in range(depth))
    preamble = f"{'namespace n {' * depth} void F0(); {chain} {'}' * depth}"
    body = f"{'{(' * depth} F{depth}(); {')}' * depth}"
    assert "'F0' is a host function" in check_text(tmp_path, preamble, body)


SHARED_HEADER = """\
#pragma once
#include <vector>
#ifndef __aicore__
#define __aicore__
#endif
#pragma pack()
inline int CountOnHost() { return std::vector<int>(3).size(); }
%s inline int Twice(int n) { return 2 * n; }
"""


def create_files(qualifier):
    source = create_source("#pragma unroll\n*z = Twice(*x);", preamble='#include "shared.h"')
    return {KERNEL_PATH: source, "op_kernel/shared.h": SHARED_HEADER % qualifier}


def test_build_reports_both_locations_and_the_fix(tmp_path):
    with pytest.raises(CannpkgError) as error:
        build_kernel(tmp_path, create_files(""))
    assert str(error.value).splitlines()[1:] == [
        "op_kernel/shared.h:8: error: 'Twice' is a host function, but device code calls it. "
        "Declare it '__aicore__ inline'.",
        f"{KERNEL_PATH}:5: note: device code uses it here",
        "To build it for the CPU without this check, set CANNPKG_CPU_CHECKS=0.",
    ]
    build_kernel(tmp_path, create_files("__aicore__"))


def test_variable_disables_the_check_and_is_in_the_cache_key(tmp_path, monkeypatch):
    monkeypatch.setenv("CANNPKG_CPU_CHECKS", "0")
    build_kernel(tmp_path, create_files(""))
    monkeypatch.delenv("CANNPKG_CPU_CHECKS")
    with pytest.raises(CannpkgError, match="host function"):
        build_kernel(tmp_path, create_files(""))


LAUNCHER = "#ifndef ASCENDC_CPU_DEBUG\nvoid Go() { probe<<<1, 0, 0>>>(0, 0, 0, 0, 0); }\n#endif\n"


@pytest.mark.parametrize(
    ("condition", "suffix"), [("ifdef __CCE__", ""), ("ifndef __CCE_KT_TEST__", LAUNCHER)]
)
def test_code_that_differs_on_the_device_is_not_checked(tmp_path, condition, suffix):
    preamble = f"#{condition}\n__aicore__\n#endif\ninline void Run() {{}}"
    build_kernel(tmp_path, create_source("Run();", preamble=preamble) + suffix)


def test_kernel_with_a_launcher_is_checked(tmp_path):
    with pytest.raises(CannpkgError, match="cannot use 'new'"):
        build_kernel(tmp_path, create_source("new int;") + LAUNCHER)
