# Writes OUTPUT, which defines gk::driver::version() from RELEASE and the contents of FILES.
set(digests)
foreach(path IN LISTS FILES)
  file(SHA256 ${path} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING ${digest} 0 16 digest)
file(WRITE ${OUTPUT} "#include \"compiler/driver/version.hpp\"
const char* gk::driver::version() { return \"${RELEASE}+${digest}\"; }
")
