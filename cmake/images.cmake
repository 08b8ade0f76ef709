# The list of a backend's images, `kw::kImages` (csrc/core/backend_module.h).

function(_kernelwright_image_table target declarations rows files)
  set(table "${CMAKE_CURRENT_BINARY_DIR}/images/${target}.cpp")
  file(CONFIGURE OUTPUT "${table}" @ONLY CONTENT [[
#include "core/backend_module.h"

@declarations@
const kw::Image kw::kImages[] = {
@rows@    {},
};
]])
  set_source_files_properties("${table}" PROPERTIES OBJECT_DEPENDS "${files}")
  target_sources(${target} PRIVATE "${table}")
endfunction()

# kernelwright_record_images(target [op architecture file]...)
#
# Writes the record that `kernelwright inspect` reads, and TARGET.digest.h, a hash of the files.
function(kernelwright_record_images target)
  set(files "")
  set(entries ${ARGN})
  while(entries)
    list(POP_FRONT entries op architecture file)
    list(APPEND files "${file}")
  endwhile()
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/images/${target}")
  add_custom_command(
    OUTPUT "${stem}.digest.h" "${stem}.json"
    COMMAND "${Python_EXECUTABLE}" -I "${KERNELWRIGHT_TOOL}/images.py"
            --record "${stem}.json" --digest "${stem}.digest.h" ${ARGN}
    DEPENDS ${files} "${KERNELWRIGHT_TOOL}/images.py"
    COMMENT "Recording the images of ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE "${stem}.digest.h")
  string(REGEX MATCH "^(.*)_([a-z]+)$" package_and_backend ${target})
  install(FILES "${stem}.json" DESTINATION ${CMAKE_MATCH_1}/runtime/images RENAME ${CMAKE_MATCH_2}.json)
endfunction()

# kernelwright_embed_images(target [op architecture file]...)
function(kernelwright_embed_images target)
  set(prefix "")
  set(section ".section .rodata")
  if(APPLE)
    set(prefix "_")
    set(section ".const")
  endif()
  kernelwright_record_images(${target} ${ARGN})
  # The digest changes this source when an image changes, so a compiler cache cannot serve an old one.
  set(declarations "#include \"${target}.digest.h\"\n\n")
  set(rows "")
  set(entries ${ARGN})
  while(entries)
    list(POP_FRONT entries op architecture file)
    string(MAKE_C_IDENTIFIER "kw_image_${op}_${architecture}" symbol)
    string(REGEX REPLACE "([\"\\\\])" "\\\\\\1" quoted "${file}")
    string(APPEND declarations
      "asm(R\"kw(${section}\n.balign 64\n${prefix}${symbol}:\n.incbin \"${quoted}\"\n"
      "${prefix}${symbol}_end:\n.text\n)kw\");\n"
      "extern \"C\" __attribute__((visibility(\"hidden\"))) const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND rows "    {\"${op}\", \"${architecture}\", ${symbol}, ${symbol}_end},\n")
  endwhile()
  _kernelwright_image_table(${target} "${declarations}" "${rows}" "${CMAKE_CURRENT_BINARY_DIR}/images/${target}.digest.h")
endfunction()

# kernelwright_link_images(target [op architecture]...), for tables that are linked in as objects.
function(kernelwright_link_images target)
  set(declarations "")
  set(rows "")
  set(entries ${ARGN})
  while(entries)
    list(POP_FRONT entries op architecture)
    string(APPEND declarations "extern \"C\" const char kw_image_${op}_${architecture}[];\n")
    string(APPEND rows "    {\"${op}\", \"${architecture}\", kw_image_${op}_${architecture}, nullptr},\n")
  endwhile()
  _kernelwright_image_table(${target} "${declarations}" "${rows}" "")
endfunction()
