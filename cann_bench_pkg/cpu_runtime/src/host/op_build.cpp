// op_build LIBRARY OUTPUT: writes the definitions that a host library registers, as JSON.
#include "nnopbase/registration.h"
#include "runtime.h"

static std::string QuoteJsonString(const std::string& text) {
    std::string quoted = "\"";
    for (unsigned char character : text) {
        char escaped[8];
        const bool needs_escape = character < ' ' || character == '"' || character == '\\';
        snprintf(escaped, sizeof escaped, needs_escape ? "\\u%04x" : "%c", character);
        quoted += escaped;
    }
    return quoted + '"';
}

static void AppendJsonItem(std::string& list, const std::string& item) {
    list.append(list.empty() ? "" : ",").append(item);
}

static std::string SerializeFields(const cannpkg::Fields& fields) {
    std::string members;
    for (const auto& [key, value] : fields.fields) {
        AppendJsonItem(members, QuoteJsonString(key) + ":" + QuoteJsonString(value));
    }
    return "{" + members + "}";
}

template <class Def>
static std::string SerializeList(const std::list<Def>& defs) {
    std::string items;
    for (const Def& def : defs) AppendJsonItem(items, SerializeFields(def));
    return "[" + items + "]";
}

static std::string SerializeConfig(const ops::OpAICoreConfig& config) {
    return "{\"inputs\":" + SerializeList(config.inputs) +
           ",\"outputs\":" + SerializeList(config.outputs) +
           ",\"settings\":" + SerializeFields(config) + "}";
}

static std::string SerializeOperator(const ops::OpDef::Definition& op) {
    std::string socs;
    for (const auto& config : op.ai_core.configs) {
        AppendJsonItem(socs, QuoteJsonString(config.soc) + ":" +
                                 SerializeConfig(op.MergeConfigForSoc(config.soc)));
    }
    return "{\"common\":" + SerializeConfig(op.common) + ",\"socs\":{" + socs +
           "},\"attrs\":" + SerializeList(op.attrs) +
           ",\"fallback\":" + (op.Get("fallback") ? "true" : "false") +
           ",\"tiled\":" + (op.ai_core.tiling ? "true" : "false") + "}";
}

int main(int, char** arguments) {
    std::string operators;
    const int status = cannpkg::CatchAndLogErrors("op_build", [&] {
        for (const auto& [type, registration] :
             cannpkg::Registry::LoadFromLibrary(arguments[1]).operators) {
            if (!registration.defined) continue;
            AppendJsonItem(operators, QuoteJsonString(type) + ":" +
                                          SerializeOperator(registration.definition));
        }
    });
    if (status != 0) return EXIT_FAILURE;
    FILE* output = fopen(arguments[2], "w");
    if (!output) return EXIT_FAILURE;
    if (fprintf(output, "{%s}", operators.c_str()) < 0) return EXIT_FAILURE;
    return fclose(output) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
