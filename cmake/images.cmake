# The list of a backend's images, `kw::kImages` (csrc/core/images.h).

if(NOT CMAKE_SCRIPT_MODE_FILE AND NOT TARGET kernelwright_images)
  add_custom_target(kernelwright_images)
endif()

function(_kernelwright_image_table target declarations rows files)
  set(table "${CMAKE_CURRENT_BINARY_DIR}/images/${target}.cpp")
  file(CONFIGURE OUTPUT "${table}" @ONLY CONTENT [[
#include "core/images.h"

@declarations@
const kw::Image kw::kImages[] = {
@rows@    {},
};
]])
  set_source_files_properties("${table}" PROPERTIES OBJECT_DEPENDS "${files}" SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE "${table}")
endfunction()

# kernelwright_record_images(target [op architecture file]...)
#
# Writes the record that `kernelwright inspect` reads, and TARGET.checksums.h.
function(kernelwright_record_images target)
  set(files "")
  set(entries ${ARGN})
  while(entries)
    list(POP_FRONT entries op architecture file)
    list(APPEND files "${file}")
  endwhile()
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/images/${target}")
  add_custom_command(
    OUTPUT "${stem}.checksums.h" "${stem}.json"
    COMMAND "${Python_EXECUTABLE}" -I "${KERNELWRIGHT_TOOL}/build/images.py"
            --record "${stem}.json" --checksums "${stem}.checksums.h" ${ARGN}
    DEPENDS ${files} "${KERNELWRIGHT_TOOL}/build/images.py"
    COMMENT "Recording the images of ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE "${stem}.checksums.h")
  string(REGEX MATCH "^(.*)_([a-z]+)$" package_and_backend ${target})
  install(FILES "${stem}.json" DESTINATION ${CMAKE_MATCH_1}/runtime/images RENAME ${CMAKE_MATCH_2}.json)
endfunction()

# kernelwright_embed_images(target [op architecture file]...)
#
# The target kernelwright_images compiles the files and nothing else. A build whose KW_IMAGES_FROM
# names the folder of one that has done so embeds those, and compiles none.
function(kernelwright_embed_images target)
  set(prefix "")
  set(section ".section .rodata")
  if(APPLE)
    set(prefix "_")
    set(section ".const")
  elseif(WIN32)
    set(section ".section .rdata,\"dr\"")
  endif()
  set(entries ${ARGN})
  if(KW_IMAGES_FROM)
    string(REPLACE "${CMAKE_BINARY_DIR}/" "${KW_IMAGES_FROM}/" entries "${entries}")
  endif()
  kernelwright_record_images(${target} ${entries})
  set(declarations "#include \"${target}.checksums.h\"\n\n")
  set(rows "")
  set(files "")
  while(entries)
    list(POP_FRONT entries op architecture file)
    string(MAKE_C_IDENTIFIER "kw_image_${op}_${architecture}" symbol)
    string(REGEX REPLACE "([\"\\\\])" "\\\\\\1" quoted "${file}")
    string(APPEND declarations
      "asm(R\"kw(${section}\n.balign 64\n${prefix}${symbol}:\n.incbin \"${quoted}\"\n"
      "${prefix}${symbol}_end:\n.text\n)kw\");\n"
      "extern \"C\" __attribute__((visibility(\"hidden\"))) const char ${symbol}[], ${symbol}_end[];\n")
    list(LENGTH files index)
    string(APPEND rows "    {\"${op}\", \"${architecture}\", ${symbol}, ${symbol}_end, kChecksums[${index}]},\n")
    list(APPEND files "${file}")
  endwhile()
  add_custom_target(${target}_images DEPENDS ${files})
  add_dependencies(kernelwright_images ${target}_images)
  add_dependencies(${target} ${target}_images)
  _kernelwright_image_table(${target} "${declarations}" "${rows}" "${CMAKE_CURRENT_BINARY_DIR}/images/${target}.checksums.h")
endfunction()

# kernelwright_link_images(target [op architecture]...), for tables that are linked in as objects.
function(kernelwright_link_images target)
  set(declarations "")
  set(rows "")
  set(entries ${ARGN})
  while(entries)
    list(POP_FRONT entries op architecture)
    string(APPEND declarations "extern \"C\" const char kw_image_${op}_${architecture}[];\n")
    string(APPEND rows "    {\"${op}\", \"${architecture}\", kw_image_${op}_${architecture}, nullptr, 0},\n")
  endwhile()
  _kernelwright_image_table(${target} "${declarations}" "${rows}" "")
endfunction()
