// Much debug information from few lines. It defines no global name, so it can be linked many times over.
#include <map>
#include <regex>
#include <string>

__attribute__((used)) static bool matches(const std::map<std::string, std::string> &texts)
{
    return std::regex_search(texts.at("text"), std::regex(texts.at("pattern")));
}
