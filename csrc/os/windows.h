// os.h for Windows on x86-64.
#pragma once

#define NOMINMAX 1
#define NOGDI
#define NOUSER
#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <process.h>
#include <windows.h>

#include <utility>

namespace kw::os {

// Only in System32, since the usual search would take a DLL from the current folder.
void* open_library(const char* name, std::string* why) {
  if (HMODULE library = LoadLibraryExA(name, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32)) return library;
  const DWORD error = GetLastError();
  wchar_t wide[256];  // in the user's language
  char text[3 * 256];
  const DWORD flags =
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
  const int count = FormatMessageW(flags, nullptr, error, 0, wide, 256, nullptr);
  const int bytes = WideCharToMultiByte(CP_UTF8, 0, wide, count, text, sizeof text, 0, nullptr);
  *why = name + (": " + std::string(text, bytes)) + "(error " + std::to_string(error) + ")";
  return nullptr;
}

void* loaded_library(const char* name) { return GetModuleHandleA(name); }

void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

void* allocate(std::size_t bytes) { return _aligned_malloc(bytes, 64); }
void release(void* memory) { _aligned_free(memory); }

template <void (*run)(void*)>
bool start_thread(void* context, std::size_t stack_bytes) {
  const auto start = [](void* context) -> unsigned { return run(context), 0; };
  const auto thread = _beginthreadex(nullptr, unsigned(stack_bytes), start, context,
                                     STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
  if (thread) CloseHandle(reinterpret_cast<HANDLE>(thread));
  return thread != 0;
}

// A mask covers one group of at most 64 processors, so it counts only if it has been narrowed.
int allowed_processors() {
  DWORD_PTR allowed = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  return allowed == all ? 0 : __builtin_popcountll(allowed);
}

void call_in_forked_child(void (*)()) {}

void sleep_for_ever() {
  for (;;) Sleep(INFINITE);
}

std::size_t page_bytes() { return 4096; }

// Its pages count against the commit limit at once, but take memory only when they are touched.
void* map_stack(std::size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap_stack(void* stack, std::size_t) { VirtualFree(stack, 0, MEM_RELEASE); }

bool guard_page(void* page) {
  DWORD before;
  return VirtualProtect(page, page_bytes(), PAGE_NOACCESS, &before);
}

// These are the fields of the thread's environment block that SwitchToFiber exchanges.
StackBounds exchange_stack_bounds(StackBounds entered) {
  constexpr int kDeallocationStack = 0x1478 / sizeof(void*);
  auto* block = reinterpret_cast<NT_TIB*>(NtCurrentTeb());
  return {std::exchange(block->StackBase, entered.top),
          std::exchange(block->StackLimit, entered.bottom),
          std::exchange(reinterpret_cast<void**>(block)[kDeallocationStack], entered.mapping)};
}

}  // namespace kw::os
