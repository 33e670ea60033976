// The files of a folder that `gk build` made: a manifest, and a file for each call and GPU.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "compiler/check/module.hpp"
#include "runtime/executable/stored_call.hpp"
#include "runtime/session/value.hpp"

namespace gk::prebuilt {

/// In the order of the definition's parameters, each with its name.
using Arguments = runtime::NamedValues;

/// Tells calls apart by their scripts' text, the definition, the math mode and the arguments'
/// types, and by the `outputs` that its results have given way to, if any. It names files in every
/// format so far, so it never changes for a call that has one.
std::string call_key(const check::Module& module, const std::string& definition,
                     const Arguments& arguments, ir::MathMode math,
                     std::span<const ir::DType> outputs = {});

/// Of the program that copies results to strided outputs.
std::string copier_key(ir::DType type, int rank);

bool is_folder(const std::string& path);

/// The call as it was built for that GPU, or for an older one. Throws io::Error for a damaged
/// file or a later format.
std::optional<executable::StoredCall> read(const std::string& folder, const std::string& key,
                                           int architecture);
/// The folder's other files stay as they are, in whichever format.
void write(const std::string& folder, const std::string& key, int architecture,
           executable::StoredCall call);

}  // namespace gk::prebuilt
