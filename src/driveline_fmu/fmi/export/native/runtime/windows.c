/* What a DLL needs when it links no compiler runtime, only the system's ucrtbase.dll. */
#include <stdarg.h>
#include <stddef.h>

int __stdio_common_vsprintf(unsigned long long options, char *text, size_t size, const char *format, void *locale,
                            va_list arguments);

int DllMainCRTStartup(void *module, unsigned reason, void *reserved) {
    (void)module, (void)reason, (void)reserved;
    return 1;
}

int snprintf(char *text, size_t size, const char *format, ...) {
    enum { STANDARD_SNPRINTF_BEHAVIOUR = 2 };
    va_list arguments;
    va_start(arguments, format);
    int length = __stdio_common_vsprintf(STANDARD_SNPRINTF_BEHAVIOUR, text, size, format, NULL, arguments);
    va_end(arguments);
    return length;
}

/* Windows grows a stack one page at a time, so a function with a large frame calls this to touch %rax bytes of it. */
__attribute__((naked)) void ___chkstk_ms(void) {
    __asm__("push %rcx\n"
            "push %rax\n"
            "lea 24(%rsp), %rcx\n"
            "1: cmp $4096, %rax\n"
            "jb 2f\n"
            "sub $4096, %rcx\n"
            "test %rcx, (%rcx)\n"
            "sub $4096, %rax\n"
            "jmp 1b\n"
            "2: sub %rax, %rcx\n"
            "test %rcx, (%rcx)\n"
            "pop %rax\n"
            "pop %rcx\n"
            "ret");
}
