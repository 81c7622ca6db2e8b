/* The two things in a CUDA source that no macro can turn into the host's C++.
 *
 * Inline PTX becomes calls of the functions in ptx_on_host.hpp, one for each instruction, so that
 * the text of the PTX and the order of its operands are what is tested:
 *
 *     asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
 *     { auto &&_0 = (sum); auto &&_1 = (a); auto &&_2 = (b); ptx::dp4a_u32_u32(_0, _1, _2, _0); }
 *
 * An `extern __shared__` array becomes the memory that the launch provides.
 */
#include <ctype.h>
#include <string.h>

#include "driver.h"

static const char spaces[] = " \t\r\n\\";

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Steps over `word` and the spaces after it, if it comes next. */
static bool take(const char **at, const char *word)
{
    size_t length = strlen(word);
    if (strncmp(*at, word, length) != 0 || (is_in_word(word[0]) && is_in_word((*at)[length])))
        return false;
    *at += length + strspn(*at + length, spaces);
    return true;
}

/* Reads adjacent string literals as one. */
static void take_strings(const char **at, char *text, size_t capacity)
{
    size_t length = 0;
    while (**at == '"') {
        for (++*at; **at != '"' && length + 1 < capacity; ++*at) {
            bool is_escape = **at == '\\'; /* only \n and \t have a use in PTX */
            text[length++] = (char)(is_escape ? ' ' : **at);
            *at += is_escape;
        }
        if (!take(at, "\""))
            violation("inline PTX is too long");
    }
    text[length] = '\0';
}

/* Names each operand after its number, and steps past the statement. */
static void bind_operands(FILE *file, const char **at)
{
    for (int number = 0; !take(at, ")");) {
        char constraint[16];
        if (take(at, ":") || take(at, ","))
            continue;
        if (**at != '"')
            violation("cannot read the operands of inline PTX at %.40s", *at);
        take_strings(at, constraint, sizeof constraint);
        if (**at != '(') /* a clobber */
            continue;
        fprintf(file, "auto &&_%d = ", number++);
        int depth = 0;
        do {
            depth += (**at == '(') - (**at == ')');
            fputc(*(*at)++, file);
        } while (depth > 0);
        fputs("; ", file);
        *at += strspn(*at, spaces);
    }
    take(at, ";");
}

static void write_instructions(FILE *file, const char *ptx)
{
    while (*(ptx += strspn(ptx, " {}"))) {
        bool is_register = take(&ptx, ".reg .pred");
        fputs(is_register ? "bool " : "ptx::", file);
        for (; !is_register && *ptx && *ptx != ' '; ptx++)
            fputc(*ptx == '.' ? '_' : *ptx, file);
        fputc('(', file);
        for (; *ptx && *ptx != ';'; ptx++)
            fputc(*ptx == '%' ? '_' : *ptx, file);
        ptx += *ptx == ';';
        fputs("); ", file);
    }
}

static bool translate_asm(FILE *file, const char **source)
{
    const char *at = *source;
    if (!take(&at, "asm"))
        return false;
    take(&at, "volatile");
    if (!take(&at, "(") || *at != '"')
        return false;
    char ptx[1024];
    take_strings(&at, ptx, sizeof ptx);
    fputs("{ ", file);
    bind_operands(file, &at);
    write_instructions(file, ptx);
    fputs("}\n", file);
    *source = at;
    return true;
}

static bool translate_extern_shared(FILE *file, const char **source)
{
    char type[64];
    char name[64];
    int length = 0;
    if (**source != 'e' || strncmp(*source, "extern __shared__ ", 18) != 0 ||
        sscanf(*source + 18, "%63s %63[^[][];%n", type, name, &length) != 2 || length == 0)
        return false;
    fprintf(file, "\n#define %s ((%s *)state_on_host.launch_shared)\n", name, type);
    *source += 18 + length;
    return true;
}

void translate_for_host(FILE *file, const char *source)
{
    while (*source) {
        if (translate_asm(file, &source) || translate_extern_shared(file, &source))
            continue;
        bool in_word;
        do {
            in_word = is_in_word(*source);
            fputc(*source++, file);
        } while (in_word && is_in_word(*source));
    }
}
