// How an operator's host code describes itself. Each call is passed on to op_host.py, with its line.
#pragma once
#include <execinfo.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <string>

#include "ascendlab/contexts.h"
#include "ascendlab/host_helpers.h"
#include "register/tilingdata_base.h"

namespace ascendlab {
// Something that is being described: an operator, an input, an attribute or a chip's configuration.
struct Part {
    Value self;
    template <typename T> void note(Here here, const char* key, const T& item) { call(here, ".note", self, key, item); }
    template <typename T> void note(Here here, const char* key, const std::vector<T>& items) {
        call(here, ".note", self, key);
        for (T item : items) call(here, ".add", self, key, item);
    }
    template <typename T> T& part(Here here, const char* kind, const char* name) {
        return *new T{{call(here, ".part", self, kind, name)}};
    }
};
inline std::vector<void (*)()> op_defs;
}  // namespace ascendlab

#define ASCENDLAB_NOTE(Name, ...) \
    auto& Name(__VA_ARGS__ value, ASCENDLAB_HERE) { return note(here, #Name, value), *this; }
#define ASCENDLAB_STAGE(Name, key, Context)                                                  \
    auto& Name(ge::graphStatus (*function)(gert::Context*), ASCENDLAB_HERE) {                \
        return note(here, key, reinterpret_cast<void*>(function)), *this;                    \
    }
#define ASCENDLAB_NO_EFFECT(Name) \
    template <typename... Items> auto& Name(const Items&...) { return *this; }

namespace ops {
enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class DependScope { ALL, TILING };
enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };
struct ScalarVar {
    double number;
    template <typename T> ScalarVar(ScalarType, T number) : number(number) {}
    void describe(ascendlab::Arguments& out) const { out.put(number); }
};

struct OpParamDef : ascendlab::Part {
    ASCENDLAB_NOTE(ParamType, Option) ASCENDLAB_NOTE(InitValue, uint64_t) ASCENDLAB_NOTE(InitValue, ScalarVar)
    ASCENDLAB_NOTE(DataType, std::vector<ge::DataType>) ASCENDLAB_NOTE(DataTypeList, std::vector<ge::DataType>)
    ASCENDLAB_NOTE(Format, std::vector<ge::Format>) ASCENDLAB_NOTE(FormatList, std::vector<ge::Format>)
    ASCENDLAB_NOTE(UnknownShapeFormat, std::vector<ge::Format>) ASCENDLAB_NOTE(InitValue, std::vector<ScalarVar>)
    ASCENDLAB_NO_EFFECT(AutoContiguous) ASCENDLAB_NO_EFFECT(IgnoreContiguous) ASCENDLAB_NO_EFFECT(Version)
    ASCENDLAB_NO_EFFECT(Scalar) ASCENDLAB_NO_EFFECT(ScalarList) ASCENDLAB_NO_EFFECT(To) ASCENDLAB_NO_EFFECT(Comment)
    auto& ValueDepend(Option, DependScope = {}, ASCENDLAB_HERE) { return note(here, "ValueDepend", true), *this; }
    auto& OutputShapeDependOnCompute(ASCENDLAB_HERE) { return note(here, "OutputShapeDependOnCompute", true), *this; }
    auto& Follow(const char* name, FollowType what = {}, ASCENDLAB_HERE) {
        return call(here, ".note", self, "Follow", name, what), *this;
    }
};

#define ASCENDLAB_KIND(Name, ...) \
    ASCENDLAB_NOTE(Name, __VA_ARGS__) auto& Name(ASCENDLAB_HERE) { return call(here, ".note", self, #Name), *this; }
struct OpAttrDef : ascendlab::Part {
    ASCENDLAB_NOTE(AttrType, Option) ASCENDLAB_NO_EFFECT(Version) ASCENDLAB_NO_EFFECT(Comment)
    ASCENDLAB_KIND(Int, int64_t) ASCENDLAB_KIND(Float, float) ASCENDLAB_KIND(Bool, bool)
    ASCENDLAB_KIND(ListInt, std::vector<int64_t>) ASCENDLAB_KIND(ListFloat, std::vector<float>)
    ASCENDLAB_KIND(ListBool, std::vector<bool>) ASCENDLAB_KIND(String, const char*)
};

struct OpAICoreConfig : ascendlab::Part {
    OpAICoreConfig(const char* name = "", ASCENDLAB_HERE) : Part{call(here, ".new_part", ascendlab::op_host, name)} {}
    OpParamDef& Input(const char* name, ASCENDLAB_HERE) { return part<OpParamDef>(here, "Input", name); }
    OpParamDef& Output(const char* name, ASCENDLAB_HERE) { return part<OpParamDef>(here, "Output", name); }
    auto& ExtendCfgInfo(const char* key, const char* value, ASCENDLAB_HERE) { return note(here, key, value), *this; }
    ASCENDLAB_NO_EFFECT(DynamicCompileStaticFlag) ASCENDLAB_NO_EFFECT(DynamicFormatFlag)
    ASCENDLAB_NO_EFFECT(DynamicRankSupportFlag) ASCENDLAB_NO_EFFECT(DynamicShapeSupportFlag)
    ASCENDLAB_NO_EFFECT(NeedCheckSupportFlag) ASCENDLAB_NO_EFFECT(PrecisionReduceFlag)
};

struct OpAICoreDef : ascendlab::Part {
    ASCENDLAB_STAGE(SetTiling, "Tiling", TilingContext) ASCENDLAB_NO_EFFECT(LaunchWithZeroEleOutputTensors)
    auto& AddConfig(const char* chip, ASCENDLAB_HERE) { return call(here, ".configure", self, chip), *this; }
    auto& AddConfig(const char* chip, const OpAICoreConfig& config, ASCENDLAB_HERE) {
        return call(here, ".configure", self, chip, config.self), *this;
    }
};

struct OpDef : OpAICoreConfig {
    explicit OpDef(const char* name, ASCENDLAB_HERE) : OpAICoreConfig(name, here) {
        call(here, ".declare", ascendlab::op_host, self);
    }
    OpAttrDef& Attr(const char* name, ASCENDLAB_HERE) { return part<OpAttrDef>(here, "Attr", name); }
    OpAICoreDef& AICore() { return *new OpAICoreDef{{self}}; }
    ASCENDLAB_STAGE(SetInferShape, "InferShape", InferShapeContext) ASCENDLAB_NO_EFFECT(SetInferShapeRange)
    ASCENDLAB_STAGE(SetInferDataType, "InferDataType", InferDataTypeContext) ASCENDLAB_NO_EFFECT(Comment)
};
}  // namespace ops

namespace ascendlab {
// IMPL_OP and its kin run while the library loads, so their calls are kept until there is a model to hear them.
struct Implementation {
    const char* name;
    struct Kept { Here here; const char* name; const char* key; void* function; };
    static inline std::vector<Kept> kept;
    void note(Here here, const char* key, void* function) { kept.push_back({here, name, key, function}); }
    ASCENDLAB_STAGE(Tiling, "Tiling", TilingContext) ASCENDLAB_STAGE(InferShape, "InferShape", InferShapeContext)
    ASCENDLAB_STAGE(InferDataType, "InferDataType", InferDataTypeContext) ASCENDLAB_NO_EFFECT(InferShapeRange)
    auto& InputsDataDependency(std::initializer_list<int> inputs, ASCENDLAB_HERE) {
        for (intptr_t index : inputs) note(here, "ValueDepend", reinterpret_cast<void*>(index));
        return *this;
    }
    auto& TilingInputsDataDependency(std::initializer_list<int> inputs) { return InputsDataDependency(inputs); }
    template <typename Info> auto& TilingParse(ge::graphStatus (*function)(gert::TilingParseContext*), ASCENDLAB_HERE) {
        void* (*make)() = []() -> void* { return new Info(); };
        note(here, "CompileInfo", reinterpret_cast<void*>(make));
        return note(here, "TilingParse", reinterpret_cast<void*>(function)), *this;
    }
};

// After a crash or a timeout, the return addresses in this file say which line it was.
inline int crash_log = -1;
inline void log_crash(int number) {
    void* frames[64];
    backtrace_symbols_fd(frames, backtrace(frames, 64), crash_log);
    if (number) std::signal(number, SIG_DFL), std::raise(number);
}
}  // namespace ascendlab

#define OP_ADD(Name, ...) \
    static const int ascendlab_added_##Name = (::ascendlab::op_defs.push_back([] { Name(#Name); }), 0)
#define ASCENDLAB_JOINED(first, second) first##second
#define ASCENDLAB_UNIQUE(number) ASCENDLAB_JOINED(ascendlab_implementation, number)
#define IMPL_OP(Name) static const auto ASCENDLAB_UNIQUE(__COUNTER__) = ::ascendlab::Implementation{#Name}
#define IMPL_OP_OPTILING IMPL_OP
#define IMPL_OP_INFERSHAPE IMPL_OP
#define DEVICE_IMPL_OP_OPTILING IMPL_OP

// With no function, this describes the operators. Otherwise it runs one of their host functions.
ASCENDLAB_EXPORT __attribute__((used)) inline uint32_t ascendlab_op_host(
    int64_t op_host, int log, uint32_t (*function)(void*), void* (*make_compile_info)()) {
    using namespace ascendlab;
    ascendlab::op_host = {Kind::Object, op_host};
    crash_log = -1, log_crash(0), crash_log = log;  // the first backtrace loads a library, which a handler must not
    const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGVTALRM};
    for (int number : crashes) std::signal(number, log_crash);
    uint32_t status = guarded([&]() -> int {
        gert::TilingContext context;
        if (make_compile_info) context.compile_info = make_compile_info();
        if (function) return function(&context);
        for (auto describe : op_defs) describe();
        for (auto& each : Implementation::kept) ask(each.here, ".implement", each.name, each.key, each.function);
        return 0;
    });
    for (int number : crashes) std::signal(number, SIG_DFL);
    return status;
}
