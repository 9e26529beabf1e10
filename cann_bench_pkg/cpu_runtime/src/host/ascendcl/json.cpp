// A minimal JSON parser for the kernel indexes and platform.json.
#include "runtime.h"

namespace cannpkg {
namespace {

struct JsonParser {
    const char* next;
    const std::string& source;

    void RequireValidSyntax(bool condition) {
        if (!condition)
            throw StatusError{ACLNN_ERR_INNER_LOAD_JSON_FAILED, source + " is not valid JSON"};
    }

    bool ConsumeCharacter(char expected) {
        next += strspn(next, " \t\r\n");
        if (*next != expected) return false;
        ++next;
        return true;
    }

    // Starts after the opening quote. Escapes are not decoded, because the indexes contain none.
    std::string ParseString() {
        const char* start = next;
        for (; *next != '"'; ++next) {
            if (*next == '\\') ++next;
            RequireValidSyntax(*next);
        }
        const std::string text(start, next - start);
        ++next;
        return text;
    }

    void ParseMembers(Json& value, char closing_bracket, int depth) {
        if (ConsumeCharacter(closing_bracket)) return;
        do {
            Json& item = value.items.emplace_back();
            if (closing_bracket == '}') {
                RequireValidSyntax(ConsumeCharacter('"'));
                item.key = ParseString();
                RequireValidSyntax(ConsumeCharacter(':'));
            }
            ParseValue(item, depth + 1);
        } while (ConsumeCharacter(','));
        RequireValidSyntax(ConsumeCharacter(closing_bracket));
    }

    void ParseValue(Json& value, int depth) {
        constexpr int kMaxDepth = 64;
        RequireValidSyntax(depth < kMaxDepth);
        if (ConsumeCharacter('{')) return ParseMembers(value, '}', depth);
        if (ConsumeCharacter('[')) return ParseMembers(value, ']', depth);
        if (ConsumeCharacter('"')) {
            value.text = ParseString();
            return;
        }
        value.text.assign(next, strcspn(next, ",]} \t\r\n"));
        RequireValidSyntax(!value.text.empty());
        next += value.text.size();
    }
};

}  // namespace

Json Json::Parse(const std::string& text, const std::string& source) {
    JsonParser parser{text.c_str(), source};
    Json value;
    parser.ParseValue(value, 0);
    parser.RequireValidSyntax(parser.ConsumeCharacter('\0'));
    return value;
}

Json Json::Load(const std::string& path) {
    std::string text;
    if (ReadFile(path, text)) return Parse(text, path);
    throw StatusError{ACLNN_ERR_INNER_LOAD_JSON_FAILED,
                      path + " cannot be read: " + strerror(errno)};
}

const Json& Json::operator[](const std::string& name) const {
    static const Json empty;
    for (const Json& item : items) {
        if (item.key == name) return item;
    }
    return empty;
}

}  // namespace cannpkg
