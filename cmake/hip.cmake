function(kernelwright_find_hip)
  set(KW_WHY_NOT "this backend is not written yet" PARENT_SCOPE)
endfunction()
