/* A git.exe for Wine that runs Linux's git in place of Git for Windows.
 *
 * A Windows program under Wine is a Linux process, so it can make Linux's system calls. Wine's pipes are not
 * Linux's, so a thread copies each stream. Paths on drive Z:, which is Linux's root, are translated in the
 * arguments and the environment, and back again where git prints them.
 */
#include <stdlib.h>
#include <string.h>
#include <windows.h>

typedef long long word;
enum { READ = 0, WRITE = 1, CLOSE = 3, SIGACTION = 13, DUP2 = 33, FORK = 57, EXECVE = 59, EXIT = 60 };
enum { WAIT4 = 61, CHDIR = 80, PRCTL = 157, PIPE2 = 293 };
enum { CLOSE_ON_EXEC = 0x80000, INTERRUPTED = -4, SET_DEATH_SIGNAL = 1, KILL = 9, BROKEN_PIPE = 13 };

static int pipes[3][2];

static word linux_call(word number, word a, word b, word c, word d) {
    register word r10 __asm__("r10") = d;
    word result;
    do __asm__ volatile("syscall" : "=a"(result) : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10)
                        : "rcx", "r11", "memory");
    while (result == INTERRUPTED);
    return result;
}

/* Return UTF-8 text in which a path on drive Z:, alone or in an option or a URL, is Linux's. */
static char *for_linux(const wchar_t *wide) {
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL), in_path = 0;
    char *text = malloc(size + sizeof "/dev/null"), *to = text;
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
    for (char *from = text; *from; from++) {
        int starts = to == text || strchr("=/", to[-1]);
        if (starts && (*from | 32) == 'z' && from[1] == ':' && (from[2] == '/' || from[2] == '\\')) {
            to -= to - text > 2 && !strncmp(to - 3, "///", 3);
            from += 2, in_path = 1;
        }
        *to++ = in_path && *from == '\\' ? '/' : *from;
    }
    *to = 0;
    if (to - text > 3 && !strcmp(to - 4, "=nul")) strcpy(to - 3, "/dev/null");
    return text;
}

static DWORD WINAPI copy_input(void *unused) {
    static char data[65536];
    DWORD count;
    word sent = 0;
    while (sent >= 0 && ReadFile(GetStdHandle(STD_INPUT_HANDLE), data, sizeof data, &count, NULL) && count)
        for (char *at = data; count && (sent = linux_call(WRITE, pipes[0][1], (word)at, count, 0)) > 0;)
            at += sent, count -= sent;
    return linux_call(CLOSE, pipes[0][1], 0, 0, 0);
}

static void put(int stream, const char *data, word count) {
    DWORD written;
    HANDLE handle = GetStdHandle(stream == 1 ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
    if (count && !WriteFile(handle, data, count, &written, NULL)) ExitProcess(128 + BROKEN_PIPE);
}

static DWORD WINAPI copy_output(void *number) {
    char data[65536];
    word count, stream = (word)number;
    while ((count = linux_call(READ, pipes[stream][0], (word)data, sizeof data, 0)) > 0) put(stream, data, count);
    return 0;
}

/* Copy the output, and give a drive to each entry that is an absolute path, as Git for Windows does. */
static void copy_paths(void) {
    static char data[1 << 22];
    word count, size = 0;
    while ((count = linux_call(READ, pipes[1][0], (word)data + size, sizeof data - 1 - size, 0)) > 0) size += count;
    for (char *entry = data; entry < data + size; entry += count) {
        word label = !strncmp(entry, "worktree /", 10) ? 9 : !strncmp(entry, "file:/", 6) ? 5 : 0;
        count = min((word)strcspn(entry, "\n") + 1, data + size - entry);
        put(1, entry, label);
        put(1, "Z:", entry[label] == '/' ? 2 : 0);
        put(1, entry + label, count - label);
    }
}

int wmain(int count, wchar_t **arguments, wchar_t **variables) {
    static char *words[32768], *environment[4096] = {"PATH=" LINUX_PATH};
    static wchar_t here[32768];
    static word default_action[4];
    int prints_paths = 0, kept = 1, status = 0;
    for (int i = 0; i < count; i++) {
        char *each = words[i] = i ? for_linux(arguments[i]) : "git";
        prints_paths |= !strcmp(each, "rev-parse") || !strcmp(each, "worktree") || !strcmp(each, "--show-origin");
    }
    for (; *variables; variables++)
        if (_wcsnicmp(*variables, L"PATH=", 5)) environment[kept++] = for_linux(*variables);
    GetCurrentDirectoryW(ARRAYSIZE(here), here);
    char *folder = for_linux(here);
    for (int i = 0; i < 3; i++) linux_call(PIPE2, (word)pipes[i], CLOSE_ON_EXEC, 0, 0);

    word git = linux_call(FORK, 0, 0, 0, 0);
    if (!git) {
        linux_call(PRCTL, SET_DEATH_SIGNAL, KILL, 0, 0);
        linux_call(SIGACTION, BROKEN_PIPE, (word)default_action, 0, 8);
        for (int i = 0; i < 3; i++) linux_call(DUP2, pipes[i][i > 0], i, 0, 0);
        if (!linux_call(CHDIR, (word)folder, 0, 0, 0))
            linux_call(EXECVE, (word)LINUX_GIT, (word)words, (word)environment, 0);
        linux_call(EXIT, 127, 0, 0, 0);
    }
    for (int i = 0; i < 3; i++) linux_call(CLOSE, pipes[i][i > 0], 0, 0, 0);
    CreateThread(NULL, 0, copy_input, NULL, 0, NULL);
    HANDLE errors = CreateThread(NULL, 0, copy_output, (void *)2, 0, NULL);
    if (prints_paths) copy_paths();
    else copy_output((void *)1);
    WaitForSingleObject(errors, INFINITE);
    if (git < 0 || linux_call(WAIT4, git, (word)&status, 0, 0) < 0) return 127;
    return status & 127 ? 128 + (status & 127) : status >> 8;
}
