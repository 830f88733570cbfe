# cmake -DINPUT=file -DOUTPUT=file.inc -P embed.cmake: writes a file's bytes as the body of a C array.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "${bytes}\n")
