// Reading environment variables and files, and splitting their text.
#include "runtime.h"

namespace cannpkg {

std::string GetEnvironmentVariable(const char* name) {
    const char* value = getenv(name);
    return value ? value : "";
}

std::vector<std::string> SplitString(const std::string& text, char separator) {
    std::vector<std::string> parts;
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, separator);) {
        if (!part.empty()) parts.push_back(part);
    }
    return parts;
}

bool ReadFile(const std::string& path, std::string& content) {
    FILE* file = fopen(path.c_str(), "rbe");
    if (!file) return false;
    char chunk[16384];
    while (size_t size = fread(chunk, 1, sizeof chunk, file)) content.append(chunk, size);
    fclose(file);
    return true;
}

}  // namespace cannpkg
