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

# kernelwright_embed_images(target [op architecture file]...)
function(kernelwright_embed_images target)
  set(prefix "")
  set(section ".section .rodata")
  if(APPLE)
    set(prefix "_")
    set(section ".const")
  endif()
  set(declarations "")
  set(rows "")
  set(files "")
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
    list(APPEND files "${file}")
  endwhile()
  _kernelwright_image_table(${target} "${declarations}" "${rows}" "${files}")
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
