// Operator lookup as in CANN: each vendor in search order, through its kernel indexes.
#include <dlfcn.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "nnopbase/call.h"

namespace cannpkg {
namespace {

const std::string kTbeDirectory = "/op_impl/ai_core/tbe/";

std::vector<std::string> ListVendorDirectories() {
    std::vector<std::string> directories =
        SplitString(GetEnvironmentVariable("ASCEND_CUSTOM_OPP_PATH"), ':');
    std::string opp = GetEnvironmentVariable("ASCEND_OPP_PATH"), config;
    if (opp.empty() || !ReadFile(opp + "/vendors/config.ini", config)) return directories;
    for (std::string line : SplitString(config, '\n')) {
        if (line[0] == '#' || line.find("priority") == line.npos) continue;
        line = line.substr(0, line.find('\r'));
        for (const std::string& name : SplitString(line.substr(line.find('=') + 1), ',')) {
            directories.push_back(opp + "/vendors/" + name);
        }
        break;
    }
    return directories;
}

const Json& LoadIndex(const Provider& provider, const std::string& name) {
    static std::map<std::string, Json> cache;
    std::string path =
        provider.directory + kTbeDirectory + "kernel/config/" + provider.soc->name + "/" + name;
    const Json* index;
    RunWithGlobalLock([&] {
        if (!cache.count(path)) cache[path] = Json::Load(path);
        index = &cache[path];
    });
    return *index;
}

// Throws the reason if the vendor in `directory` does not provide operator `type`.
Provider OpenProvider(const std::string& directory, const std::string& type) {
    auto require = [](bool condition, const std::string& reason) {
        Require(condition, ACLNN_ERR_INNER_FIND_KERNEL_ERROR, reason);
    };
    auto exists = [&](const std::string& path) {
        return access((directory + path).c_str(), F_OK) == 0;
    };
    require(exists(""), "the directory does not exist");
    require(exists("/cpu"), "the directory has no cpu/, so the CPU toolkit did not build it");
    Provider provider{type, directory, &GetPackageSoc(directory + "/cpu"), nullptr};
    const std::string& soc = provider.soc->name;
    require(
        exists(kTbeDirectory + "kernel/config/" + soc),
        "the vendor was not built for " + soc + ". Build it for that SoC, or change SOC_VERSION");
    provider.entry = &LoadIndex(provider, "binary_info_config.json")[type];
    require(!provider.entry->items.empty(),
            "binary_info_config.json for " + soc + " does not list " + type);
    return provider;
}

const Registration& LoadRegistration(const Provider& provider, const std::string& directory,
                                     const char* name) {
    utsname machine;
    uname(&machine);
    std::string library =
        provider.directory + directory + "/lib/linux/" + machine.machine + "/" + name;
    const auto& operators = Registry::LoadFromLibrary(library).operators;
    auto found = operators.find(provider.type);
    if (found != operators.end() && found->second.defined) return found->second;
    throw StatusError{ACLNN_ERR_INNER_TILING_ERROR, library + " does not define " + provider.type};
}

// Returns the suffix after `Type/d=0,p=N` of each simplified key of `entry`. In the legacy index,
// simplifiedKey is a string instead of a list.
std::vector<std::string> ExtractTensorKeys(const Json& entry) {
    const Json& keys = entry["simplifiedKey"];
    std::vector<std::string> found;
    for (const Json& key : keys.items.empty() ? std::list<Json>{keys} : keys.items) {
        size_t modes_offset = key.text.find("/d=0,");
        if (modes_offset == key.text.npos) continue;
        found.push_back(
            key.text.substr(std::min(key.text.find('/', modes_offset + 1), key.text.size())));
    }
    return found;
}

const Json* FindIndexEntry(const Json& entries, const std::string& tensor_key) {
    for (const Json& entry : entries.items) {
        for (const std::string& key : ExtractTensorKeys(entry)) {
            if (key == tensor_key) return &entry;
        }
    }
    return nullptr;
}

// A hand-written aclnn function resolves its kernel through the per-operator index.
std::string ResolveWithOperatorIndex(const Provider& provider, const std::string& binary,
                                     const std::string& tensor_key) {
    std::string name = SplitString(binary, '/').at(1) + ".json";
    const Json* entry = FindIndexEntry(LoadIndex(provider, name)["binList"], tensor_key);
    Require(entry, ACLNN_ERR_INNER_FIND_KERNEL_ERROR,
            "binary_info_config.json lists " + binary + ", but " + name + " does not");
    const std::string& metadata_path = (*entry)["binInfo"]["jsonFilePath"].text;
    return metadata_path.substr(0, metadata_path.rfind(".json")) + ".o";
}

// CANN derives the path of a kernel's .json by truncating the kernel's path at the first ".o".
void CheckKernelMetadata(const std::string& directory, const std::string& path) {
    size_t vendor_name_offset = directory.rfind('/', directory.find_last_not_of('/')) + 1;
    if (directory.find(".o") < vendor_name_offset) {
        Log(Level::kWarning, directory.c_str(),
            "CANN cannot load kernels from a path that contains .o");
    }
    Json::Load(path.substr(0, path.find(".o", vendor_name_offset)) + ".json");
}

Kernel LoadKernel(const Provider& provider, const std::string& binary) {
    std::string path = provider.directory + kTbeDirectory + "kernel/" + binary;
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD);
    if (!library) {
        CheckKernelMetadata(provider.directory, path);
        library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    }
    void* entry = library ? dlsym(library, "cannpkg_launch_kernel") : nullptr;
    if (!entry) {
        throw StatusError{
            ACLNN_ERR_INNER_OP_FILE_INVALID,
            std::string("the kernel cannot be loaded: ") + dlerror() +
                (library ? ". Build all CPU packages in a process with one version of cannpkg"
                         : "")};
    }
    return {&provider, reinterpret_cast<decltype(Kernel::launch_kernel)>(entry)};
}

}  // namespace

const Registration& Provider::LoadTilingRegistration() const {
    return LoadRegistration(*this, kTbeDirectory + "op_tiling", "libcust_opmaster_rt2.0.so");
}

const Registration& Provider::LoadProtoRegistration() const {
    return LoadRegistration(*this, "/op_proto", "libcust_opsproto_rt2.0.so");
}

std::list<Provider> FindProviders(const std::string& type) {
    std::list<Provider> providers;
    std::string reasons;
    for (const std::string& directory : ListVendorDirectories()) {
        try {
            providers.push_back(OpenProvider(directory, type));
        } catch (const StatusError& status_error) {
            reasons += "\n  " + directory + ": " + status_error.message;
        }
    }
    if (!providers.empty()) return providers;
    Require(reasons.empty(), ACLNN_ERR_INNER_FIND_KERNEL_ERROR,
            "no vendor provides this operator:" + reasons);
    throw StatusError{
        ACLNN_ERR_INNER_OPP_PATH_NOT_FOUND,
        "neither ASCEND_CUSTOM_OPP_PATH nor $ASCEND_OPP_PATH/vendors/config.ini names a "
        "vendor. Source the package's set_env.sh"};
}

Kernel FindKernel(const std::list<Provider>& providers, const std::string& tensor_key,
                  bool is_handwritten) {
    for (const Provider& provider : providers) {
        const Json* entry = FindIndexEntry((*provider.entry)["binaryList"], tensor_key);
        if (!entry || (*entry)["coreType"].text.empty()) continue;
        const std::string& binary = (*entry)["binPath"].text;
        if (binary.empty()) continue;
        return LoadKernel(provider, is_handwritten
                                        ? ResolveWithOperatorIndex(provider, binary, tensor_key)
                                        : binary);
    }
    return {};
}

std::vector<std::string> ListTensorKeys(const Provider& provider) {
    std::vector<std::string> tensor_keys;
    for (const Json& entry : (*provider.entry)["binaryList"].items) {
        if (auto keys = ExtractTensorKeys(entry); !keys.empty()) tensor_keys.push_back(keys[0]);
    }
    return tensor_keys;
}

}  // namespace cannpkg
