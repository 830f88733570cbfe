# cmake -DINPUTS=files -DOUTPUT=file.inc -P embed_texts.cmake: writes each file's stem and text as a pair in C++.
file(WRITE ${OUTPUT} "")
foreach(input ${INPUTS})
  cmake_path(GET input STEM name)
  file(READ ${input} text)
  file(APPEND ${OUTPUT} "{\"${name}\", R\"text(${text})text\"},\n")
endforeach()
