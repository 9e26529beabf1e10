// The element types and modes are from CANN's device headers for A2, the 950 and the 310P, and from
// its documents alone for the 910 and the 310B, where a mismatch is therefore only a warning.
#include "api_table.h"

#include <iterator>

#include "operations.h"
#include "report.h"

namespace cannpkg {

namespace {

constexpr const char* kTypeNames[] = {"int8_t",   "int16_t",  "int32_t",  "int64_t", "uint8_t",
                                      "uint16_t", "uint32_t", "uint64_t", "half",    "bfloat16_t",
                                      "float",    "double",   "a struct"};

constexpr int GetTypeIndex(ElementType type) {
    if (type.kind <= ElementKind::kUnsigned) return 4 * int(type.kind) + __builtin_ctz(type.size);
    return 8 + int(type.kind) - int(ElementKind::kHalf);
}

template <class... Types>
constexpr TypeSet kTypes = (0 | ... | (1 << GetTypeIndex(kElementType<Types>)));

constexpr int kCountFormShift = 16;
// Types that only an API's count form supports.
constexpr TypeSet InCountForm(TypeSet types) { return types << kCountFormShift; }

constexpr TypeSet I8 = kTypes<int8_t>, I16 = kTypes<int16_t>, I32 = kTypes<int32_t>,
                  I64 = kTypes<int64_t>;
constexpr TypeSet U8 = kTypes<uint8_t>, U16 = kTypes<uint16_t>, U32 = kTypes<uint32_t>,
                  U64 = kTypes<uint64_t>;
constexpr TypeSet F16 = kTypes<half>, BF16 = kTypes<bfloat16_t>, F32 = kTypes<float>,
                  F64 = kTypes<double>;
// Floating-point, signed, unsigned, and all types of a size.
constexpr TypeSet F = F16 | F32, S = I16 | I32, U = U16 | U32;
constexpr TypeSet B8 = I8 | U8, B16_B32 = F | BF16 | S | U, B64 = I64 | U64;
constexpr TypeSet kAnyType = (1 << kCountFormShift) - 1, kNoType = 0;
constexpr TypeSet kCountB64 = InCountForm(B64), kCountB8B64 = InCountForm(B8 | B64);

// One bit for each RoundMode.
using ModeSet = uint8_t;
constexpr const char* kModeNames[] = {"CAST_NONE",  "CAST_RINT",  "CAST_FLOOR", "CAST_CEIL",
                                      "CAST_ROUND", "CAST_TRUNC", "CAST_ODD"};
constexpr ModeSet GetModeBit(RoundMode mode) { return 1 << int(mode); }
constexpr ModeSet kNone = GetModeBit(RoundMode::CAST_NONE),
                  kRint = GetModeBit(RoundMode::CAST_RINT),
                  kTruncate = GetModeBit(RoundMode::CAST_TRUNC),
                  kOdd = GetModeBit(RoundMode::CAST_ODD);
constexpr ModeSet kAnyMode = (1 << std::size(kModeNames)) - 1;
constexpr ModeSet kRounding = kAnyMode & ~kNone & ~kOdd, kRoundingOrNone = kRounding | kNone;

struct CastSupport {
    TypeSet sources, targets;
    ModeSet modes[kArchitectureCount - 1];  // The 310B has those of A2.
};

// clang-format off
constexpr CastSupport kCasts[] = {
    // From    To                A2               950              310P          910
    {F32,      F16,              {kAnyMode,        kAnyMode,        kNone | kOdd, kNone | kOdd}},
    {F32,      BF16 | F32 | I16 | I64, {kRounding, kRounding,       0,            0}},
    {F,        I32,              {kRounding,       kRounding,       kRounding,    kRounding}},
    {F16,      F32,              {kNone,           kNone,           kNone,        kNone}},
    {F16,      I16,              {kRounding,       kRounding,       kRint,        0}},
    {F16,      B8,               {kRoundingOrNone, kRoundingOrNone, kRoundingOrNone & ~kRint, kRoundingOrNone & ~kRint}},
    {F16,      BF16,             {0,               kRounding,       0,            0}},
    {BF16,     F16,              {0,               kRounding,       0,            0}},
    {BF16 | I16, F32,            {kNone,           kNone,           0,            0}},
    {BF16,     I32,              {kRounding,       kRounding,       0,            0}},
    {B8,       F16,              {kNone,           kNone,           kNone,        kNone}},
    {I16,      F16,              {kRoundingOrNone, kRoundingOrNone, kNone,        kNone}},
    {I32,      F32,              {kRoundingOrNone, kRoundingOrNone, kNone,        kNone}},
    {I32,      F16,              {kAnyMode,        kAnyMode,        kAnyMode,     kAnyMode}},
    {I32,      I16,              {kNone,           kNone,           kNone,        0}},
    {I32,      I64,              {kNone,           kNone,           0,            0}},
    {I64,      I32,              {kNone,           kNone,           0,            0}},
    {I64,      F32,              {kRounding,       kRounding,       0,            0}},
    {I8,       S,                {0,               kNone,           0,            0}},
    {U8,       U,                {0,               kNone,           0,            0}},
    {I16,      U8 | I32 | U32,   {0,               kNone,           0,            0}},
    {U16,      U8 | U32,         {0,               kNone,           0,            0}},
    {I32,      U8 | U16,         {0,               kNone,           0,            0}},
    {U32,      U8 | I16 | U16,   {0,               kNone,           0,            0}},
    {I64,      F64,              {0,               kRounding,       0,            0}},
    {F64,      F32 | BF16,       {0,               kRounding,       0,            0}},
    {F64,      I32 | I64,        {0,               kTruncate,       0,            0}},
};
// clang-format on

// Returns kArchitectureCount for an architecture that is not in the tables.
Architecture GetArchitecture() {
    switch (kNpuArch) {
        case 2201: return kA2;
        case 3510: return k950;
        case 2002: return k310P;
        case 1001: return k910;
        case 3002: return k310B;
        default: return kArchitectureCount;
    }
}

Severity GetSeverity() { return GetArchitecture() >= k910 ? Severity::kWarning : Severity::kError; }

Text FormatNames(uint32_t bits, const char* const* names) {
    Text text{};
    for (int index = 0; bits >> index; ++index) {
        if (!(bits >> index & 1)) continue;
        text = FormatText("%s%s%s", text.characters, *text.characters ? ", " : "", names[index]);
    }
    return text;
}

void CheckMode(RoundMode mode, ModeSet modes, ElementType target, ElementType source,
               const char* effect) {
    if (modes & GetModeBit(mode)) return;
    if (!modes) {
        return ReportFault(GetSeverity(),
                           "%s cannot convert %s to %s. Convert through half or float",
                           GetSocName(), GetTypeName(source), GetTypeName(target));
    }
    ReportFault(GetSeverity(), "%s has no %s from %s to %s, and would %s. Use one of: %s",
                GetSocName(), kModeNames[int(mode)], GetTypeName(source), GetTypeName(target),
                effect, FormatNames(modes, kModeNames).characters);
}

}  // namespace

// Each row has the types for A2, the 950, the 310P, the 910 and the 310B, and then the flags.
#define API(Name, operation, ...) \
    const Api k##Name { #Name, operation, __VA_ARGS__ }
#define FORMULA(Name) &operations::k##Name
#define ELEMENTWISE(Name, ...) API(Name, FORMULA(Name), __VA_ARGS__)
#define MATH(Name, flags) ELEMENTWISE(Name, {F, F, F, kNoType, kNoType}, flags)

// clang-format off
ELEMENTWISE(Abs,              {F, F | S | InCountForm(I8 | I64), F, F, F | I16});
ELEMENTWISE(Exp,              {F, F, F, F, F});
API(Ln, FORMULA(Log),         {F, F, F, F, F});
ELEMENTWISE(Sqrt,             {F, F, F, F, F});
ELEMENTWISE(Rsqrt,            {F, F, F, F, F});
ELEMENTWISE(Reciprocal,       {F, F | kCountB64, F, F, F});
ELEMENTWISE(Neg,              {kNoType, InCountForm(F | S | I8 | I64), kNoType, kNoType, kNoType});
ELEMENTWISE(Not,              {I16 | U16, F | S | U | kCountB8B64, I16 | U16, I16 | U16, I16 | U16});
ELEMENTWISE(Relu,             {F | I32, F | I32 | InCountForm(I64), F | I32, F16, F | I32});

ELEMENTWISE(Add,              {F | S, B16_B32 | kCountB8B64, F | S, F | I32, F | S});
ELEMENTWISE(Sub,              {F | S, B16_B32 | kCountB8B64, F | S, F | I32, F | S});
ELEMENTWISE(Max,              {F | S, B16_B32 | kCountB8B64, F | S, F | I32, F | S});
ELEMENTWISE(Min,              {F | S, B16_B32 | kCountB8B64, F | S, F | I32, F | S});
ELEMENTWISE(Mul,              {F | S, B16_B32 | kCountB64, F | S, F | I32, F | S});
ELEMENTWISE(Div,              {F, F | S | U | kCountB64, F, F, F});
ELEMENTWISE(And,              {I16 | U16 | InCountForm(kAnyType), S | U | kCountB8B64, I16 | U16, I16 | U16, I16 | U16});
ELEMENTWISE(Or,               {I16 | U16 | InCountForm(kAnyType), S | U | kCountB8B64, I16 | U16, I16 | U16, I16 | U16});
ELEMENTWISE(AddRelu,          {F | I16, F | I16 | kCountB64, F | I16, kNoType, F});
ELEMENTWISE(SubRelu,          {F | I16, F | I16 | kCountB64, F | I16, kNoType, F});
ELEMENTWISE(MulAddDst,        {F, F | kCountB64, F, kNoType, F | S | U});
ELEMENTWISE(FusedMulAdd,      {F, F | BF16 | kCountB64, F, kNoType, F});
ELEMENTWISE(FusedMulAddRelu,  {F, F | kCountB64, F, kNoType, F});
API(MulAddRelu, FORMULA(FusedMulAddRelu), {F, F | kCountB64, F, kNoType, F});

API(Adds, FORMULA(Add),       {F | S, F | S | BF16 | kCountB8B64, F | S, F, F | S});
API(Muls, FORMULA(Mul),       {F | S, F | S | BF16 | kCountB64, F | S, F, F | S});
API(Maxs, FORMULA(Max),       {F | S, F | S | BF16 | kCountB8B64, F | S, kNoType, F | S});
API(Mins, FORMULA(Min),       {F | S, F | S | BF16 | kCountB8B64, F | S, kNoType, F | S});
API(Axpy, FORMULA(MulAddDst), {F, F | BF16 | kCountB64, F, F, F});
ELEMENTWISE(LeakyRelu,        {F, F, F, kNoType, F});
ELEMENTWISE(ShiftLeft,        {S | U, S | U | kCountB8B64, kNoType, kNoType, S | U});
ELEMENTWISE(ShiftRight,       {S | U, S | U | kCountB8B64, kNoType, kNoType, S | U});
const Api kShiftRightRounded{"ShiftRight with roundEn", FORMULA(ShiftRightRounded), {S, kNoType, kNoType, kNoType, kNoType}};
API(Duplicate, nullptr,       {B16_B32, B16_B32 | kCountB8B64, F | S | U, B16_B32, B16_B32});

API(Compare, nullptr,         {F | I32, B16_B32 | InCountForm(B8 | B64 | F64), F, F, F});
API(CompareScalar, nullptr,   {F | I32, B16_B32 | InCountForm(B8 | B64 | F64), F, kNoType, F | S | U});
API(Compares, nullptr,        {F | I32, B16_B32 | InCountForm(B8 | B64 | F64), F, kNoType, F | S | U});
API(Select, nullptr,          {F, B16_B32 | kCountB8B64, F, F, F});

API(ReduceSum, FORMULA(Add),      {F, F | kCountB64, F, F16, F});
API(ReduceMax, FORMULA(Max),      {F, F | S | U | kCountB64, F, F16, F});
API(ReduceMin, FORMULA(Min),      {F, F | S | U | kCountB64, F, F16, F});
API(WholeReduceSum, FORMULA(Add), {F, F | I32 | U32, F, F16, F});
API(WholeReduceMax, FORMULA(Max), {F, F | S | U, F, F16, F});
API(WholeReduceMin, FORMULA(Min), {F, F | S | U, F, F16, F});
API(BlockReduceSum, FORMULA(Add), {F, F, F, F16, F});
API(BlockReduceMax, FORMULA(Max), {F, F, F, F16, F});
API(BlockReduceMin, FORMULA(Min), {F, F, F, F16, F});
API(PairReduceSum, FORMULA(Add),  {F, F, F, F16, F});

API(Gather, nullptr,           {B16_B32, B16_B32 | B64 | InCountForm(B8), F | S | U, kNoType, F | S | U | B8});
API(GatherMask, nullptr,       {B16_B32, B16_B32 | B8, F | S | U, kNoType, F | S | U});
API(Brcb, nullptr,             {B16_B32, B16_B32 | B8 | B64, F | S | U, kNoType, kNoType});
API(Copy, nullptr,             {B16_B32, B16_B32 | B8 | B64, kNoType, kNoType, B16_B32});
API(CreateVecIndex, nullptr,   {F | S, F | S | I8 | I64, F | S, kNoType, F | S});
API(Arange, nullptr,           {F | S, F | S | I64, F | S, kNoType, kNoType});
API(ArithProgression, nullptr, {F | S, F | S | I64, F | S, kNoType, kNoType});
API(Broadcast, nullptr,        {B16_B32 | B8, B16_B32 | B8, B16_B32 | B8, kNoType, kNoType});
API(BroadCast, nullptr,        {B16_B32 | B8, B16_B32 | B8, B16_B32 | B8, kNoType, kNoType});

API(DataCopy, nullptr,          {kAnyType, kAnyType, kAnyType, kAnyType, kAnyType});
API(DataCopyPad, nullptr,       {kAnyType, kAnyType, kNoType, kNoType, B16_B32 | B8});
API(InitGlobalMemory, nullptr,  {B16_B32, B16_B32 | B8 | B64, F | S | U, kNoType, kNoType});
API(Fill, nullptr,              {B16_B32, B16_B32 | B8 | B64, F | S | U, kNoType, kNoType});
API(InitOutput, nullptr,        {B16_B32, B16_B32 | B8 | B64, kNoType, kNoType, kNoType});
API(SetAtomicAdd, FORMULA(Add), {F | S | I8 | BF16, F | S | I8 | BF16, F | I16, F32, F | S});
API(SetAtomicMax, FORMULA(Max), {F | S | I8 | BF16, F | S | I8 | BF16, kNoType, kNoType, kNoType});
API(SetAtomicMin, FORMULA(Min), {F | S | I8 | BF16, F | S | I8 | BF16, kNoType, kNoType, kNoType});
API(SetAtomicType, nullptr,     {F | S | I8 | BF16, F | S | I8 | BF16, F | I16, kNoType, F | S});

MATH(Sin, kNeedsTemporary);   MATH(Cos, kNeedsTemporary);   MATH(Tan, kNeedsTemporary);
MATH(Asin, kNeedsTemporary);  MATH(Acos, kNeedsTemporary);  MATH(Atan, kNeedsTemporary);
MATH(Sinh, kNeedsTemporary);  MATH(Cosh, kNeedsTemporary);  MATH(Tanh, kNeedsTemporary);
MATH(Asinh, kNeedsTemporary); MATH(Acosh, kNeedsTemporary); MATH(Atanh, kNeedsTemporary);
MATH(Erf, kNeedsTemporary);   MATH(Erfc, kNeedsTemporary);  MATH(Lgamma, kNeedsTemporary);
MATH(Gelu, kNeedsTemporary);  MATH(Silu, kForbidsInPlace);  MATH(Fmod, kForbidsInPlace);
MATH(Log, 0);  MATH(Log2, 0);  MATH(Log10, 0);
MATH(Ceil, 0); MATH(Round, 0); MATH(Trunc, 0); MATH(Frac, 0);
ELEMENTWISE(Floor,            {F, F, F, kNoType, F});
ELEMENTWISE(Sigmoid,          {F, F, F, F, kNoType}, kNeedsTemporary);
ELEMENTWISE(Sign,             {F, F | I64, F, kNoType, kNoType}, kNeedsTemporary | kForbidsInPlace);
ELEMENTWISE(Power,            {F | I32, B16_B32 | B8, F | I32, kNoType, kNoType}, kNeedsTemporary);
ELEMENTWISE(Xor,              {I16 | U16, I16 | U16, I16 | U16, kNoType, I16 | U16}, kNeedsTemporary | kForbidsInPlace);
API(ClampMax, FORMULA(Min),   {F | S, F, F, kNoType, kNoType});
API(ClampMin, FORMULA(Max),   {F | S, F, F, kNoType, kNoType});
const Api kTaylorExp{"Exp", FORMULA(Exp), {F, F, kNoType, kNoType, kNoType}};
// clang-format on

const char* GetTypeName(ElementType type) { return kTypeNames[GetTypeIndex(type)]; }

const char* GetSocName() {
    constexpr const char* kNames[] = {"A2/A3",   "the 950",  "the 310P",
                                      "the 910", "the 310B", "this SoC"};
    return kNames[GetArchitecture()];
}

void CheckElementType(const Api& api, ElementType type, bool is_count_form) {
    if (GetArchitecture() == kArchitectureCount) return;
    const TypeSet column = api.types[GetArchitecture()];
    const TypeSet count_form_types = (column | column >> kCountFormShift) & kAnyType;
    const TypeSet types = is_count_form ? count_form_types : column & kAnyType;
    const TypeSet bit = 1 << GetTypeIndex(type);
    if (types & bit) return;
    if (!column) return ReportFault(GetSeverity(), "%s does not have this API", GetSocName());
    if (count_form_types & bit) {
        return ReportFault(GetSeverity(), "%s supports %s only with a count, not with a mask",
                           GetSocName(), GetTypeName(type));
    }
    ReportFault(GetSeverity(), "%s does not support %s. Cast or ReinterpretCast to one of: %s",
                GetSocName(), GetTypeName(type), FormatNames(types, kTypeNames).characters);
}

void CheckCast(RoundMode mode, ElementType target, ElementType source) {
    if (GetArchitecture() == kArchitectureCount) return;
    const Architecture column = GetArchitecture() == k310B ? kA2 : GetArchitecture();
    ModeSet modes = 0;
    for (const CastSupport& cast : kCasts) {
        if (cast.sources >> GetTypeIndex(source) & cast.targets >> GetTypeIndex(target) & 1) {
            modes = cast.modes[column];
            break;
        }
    }
    CheckMode(mode, modes, target, source, "leave dst unchanged");
}

void CheckScalarCast(RoundMode mode, ElementType target, ElementType source) {
    if (GetArchitecture() > k310P) return;
    ModeSet modes = 0;
    if (source == kElementType<float> && target == kElementType<half>) modes = kOdd;
    if (source == kElementType<float> && target == kElementType<int32_t>) {
        modes = kRounding & ~kTruncate;
    }
    CheckMode(mode, modes, target, source, "return 0");
}

void CheckRange(const char* parameter, int64_t value, int64_t maximum) {
    if (value >= 0 && value <= maximum) return;
    ReportFault(
        Severity::kError,
        "%s must be from 0 to %ld, got %ld, which the device would truncate. Split the call",
        parameter, maximum, value);
}

}  // namespace cannpkg
