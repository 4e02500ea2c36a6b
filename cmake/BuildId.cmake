# cmake -DVERSION=... -DOUTPUT=... -P BuildId.cmake, in the source folder: writes the definition of protocol_build.
# It digests the sources and not the program, so that an agent built for another processor still matches.
file(GLOB_RECURSE sources rmgr/*.[ch] rmgr/*.def backend/*.[ch])
foreach(source ${sources})
    file(SHA256 ${source} digest)
    string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING ${digest} 0 12 digest)
file(WRITE ${OUTPUT} "const char protocol_build[] = \"${VERSION}+${digest}\";\n")
