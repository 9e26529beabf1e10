// SoC selection from the table that each package ships as cpu/platform.json.
#include <dlfcn.h>
#include <fnmatch.h>

#include "runtime.h"

// SoC detection looks up this symbol to tell that aclrtGetSocName does not describe a real device.
extern "C" const bool cannpkg_cpu_runtime = true;

namespace cannpkg {

static std::string NormalizeSocName(const std::string& name, const char* ignored_characters) {
    std::string key;
    for (char character : name) {
        if (!strchr(ignored_characters, character)) key += char(tolower(character));
    }
    return key.rfind("ascend", 0) == 0 ? key.substr(strlen("ascend")) : key;
}

static fe::PlatFormInfos SelectSoc(const Json& table, const std::string& requested_name) {
    std::string name = requested_name.empty() ? table["default"].text : requested_name;
    for (const Json& soc : table["socs"].items) {
        for (const Json& pattern : soc["names"].items) {
            const std::string normalized_pattern = NormalizeSocName(pattern.text, "_");
            if (fnmatch(normalized_pattern.c_str(), NormalizeSocName(name, " _-").c_str(), 0) !=
                0) {
                continue;
            }
            auto get_number = [&](const char* key) { return uint32_t(std::stoul(soc[key].text)); };
            return {soc.key,
                    soc["chip"].text,
                    NpuArch(get_number("npu_arch")),
                    get_number("ub_size"),
                    get_number("cube_cores"),
                    get_number("vector_cores")};
        }
    }
    throw StatusError{ACLNN_ERR_INNER_FIND_KERNEL_ERROR,
                      "SOC_VERSION=" + name + " is not a supported SoC"};
}

fe::PlatFormInfos& GetPackageSoc(const std::string& cpu_directory) {
    static std::map<std::string, fe::PlatFormInfos> cache;
    std::string requested_name = GetEnvironmentVariable("SOC_VERSION");
    requested_name = requested_name.substr(0, requested_name.find_first_of(",;"));
    fe::PlatFormInfos* soc;
    RunWithGlobalLock([&] {
        soc = &cache[cpu_directory + ":" + requested_name];
        if (soc->name.empty()) {
            *soc = SelectSoc(Json::Load(cpu_directory + "/platform.json"), requested_name);
        }
    });
    return *soc;
}

// Resolved at load time, before the program can change its working directory.
static const std::string kRuntimeDirectory = [] {
    Dl_info library;
    char path[PATH_MAX] = "";
    if (!dladdr(&cannpkg_cpu_runtime, &library) || !realpath(library.dli_fname, path)) *path = 0;
    std::string file = path;
    return file.substr(0, file.rfind('/')) + "/..";
}();

fe::PlatFormInfos& GetCurrentSoc() {
    static fe::PlatFormInfos unknown{"", "", NpuArch::DAV_RESV, 0, 0, 0};
    fe::PlatFormInfos* soc = &unknown;
    CatchAndLogErrors("SoC selection", [&] { soc = &GetPackageSoc(kRuntimeDirectory); });
    return *soc;
}

}  // namespace cannpkg

const char* aclrtGetSocName() {
    const std::string& chip = cannpkg::GetCurrentSoc().chip;
    return chip.empty() ? nullptr : chip.c_str();
}
