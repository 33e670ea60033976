// The part of XLA's foreign function interface that gk uses, as of its version 0.3. It is a stable
// C ABI, whose header comes only with jaxlib, so declaring it here spares a build that package.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gk::python::xla {

inline constexpr int major_version = 0;
inline constexpr int minor_version = 3;

enum class Code : int { invalid_argument = 3, resource_exhausted = 8, internal = 13 };  // NOLINT
enum class ExtensionType : int { metadata = 1 };                                        // NOLINT

struct Error;

struct Extension {
    std::size_t struct_size;
    ExtensionType type;
    Extension* next;
};

/// Most structs start with this.
struct Header {
    std::size_t struct_size;
    Extension* extension = nullptr;
};

struct Version {
    Header header;
    int major, minor;
};

struct Metadata {
    std::size_t struct_size;
    Version version;
    std::uint32_t traits;
    std::int64_t state_type;
};

struct MetadataExtension {
    Extension base;
    Metadata* metadata;
};

struct Buffer {
    Header header;
    int dtype;
    void* data;
    std::int64_t rank;
    std::int64_t* sizes;
};

struct Buffers {
    Header header;
    std::int64_t count;
    int* kinds;
    Buffer** each;
};

struct Text {
    const char* bytes;
    std::size_t length;
};

struct Scalar {
    int dtype;
    void* value;
};

struct Attributes {
    Header header;
    std::int64_t count;
    int* kinds;
    Text** names;
    void** values;  ///< each a Text or a Scalar
};

struct ErrorRequest {
    Header header{sizeof(ErrorRequest)};
    const char* message;
    Code code;
};

struct StreamRequest {
    Header header{sizeof(StreamRequest)};
    void* context;
    void* stream = nullptr;
};

struct DeviceRequest {
    Header header{sizeof(DeviceRequest)};
    void* context;
    std::int32_t ordinal = 0;
};

struct Api {
    Header header;
    Version version;
    const void* internal;
    Error* (*create_error)(ErrorRequest*);
    void* before_stream[3];
    Error* (*get_stream)(StreamRequest*);
    void* before_device[12];
    Error* (*get_device)(DeviceRequest*);
};

struct CallFrame {
    Header header;
    const Api* api;
    void* context;
    int stage;
    Buffers arguments, results;
    Attributes attributes;
};

}  // namespace gk::python::xla
