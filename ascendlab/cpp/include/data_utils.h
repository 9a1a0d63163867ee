// The file helpers that Huawei's samples expect beside them. A data_utils.h next to the source is used instead of this.
#pragma once
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>

#include "acl/acl.h"

#define ERROR_LOG(...) (std::printf("[ERROR] " __VA_ARGS__), std::puts(""))
#define WARN_LOG(...) (std::printf("[WARN] " __VA_ARGS__), std::puts(""))
#define INFO_LOG(...) (std::printf("[INFO] " __VA_ARGS__), std::puts(""))
#define CHECK_ACL(call) \
    do { if (aclError status = (call)) ERROR_LOG("%s returned %d", #call, status); } while (0)

// `size` is set to the file's size.
inline bool ReadFile(const std::string& path, size_t& size, void* buffer, size_t capacity) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    if (!file) return ERROR_LOG("cannot open %s", path.c_str()), false;
    size_t found = file.tellg();
    if (found > capacity)
        return ERROR_LOG("%s has %zu bytes, and the buffer %zu", path.c_str(), found, capacity), false;
    size = found;
    return static_cast<bool>(file.seekg(0).read(static_cast<char*>(buffer), found));
}

inline bool WriteFile(const std::string& path, const void* buffer, size_t size) {
    std::ofstream file(path, std::ios::binary);
    if (!file.write(static_cast<const char*>(buffer), size).flush())
        return ERROR_LOG("cannot write %s", path.c_str()), false;
    return true;
}
