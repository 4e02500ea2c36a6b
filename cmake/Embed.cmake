# Writes OUTPUT, a C file with the bytes of the file INPUT as NAME and their count as NAME_size. INPUT may be empty.
if(INPUT)
    file(READ ${INPUT} digits HEX)
endif()
string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
file(WRITE ${OUTPUT} "const unsigned char ${NAME}[] = {${bytes}0};\nconst unsigned long ${NAME}_size = sizeof ${NAME} - 1;\n")
