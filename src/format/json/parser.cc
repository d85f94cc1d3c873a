#include "format/json/parser.h"

#include "base/word.h"

/* With the flags below the reader never allocates, and this spares it the C++ library. */
#define RAPIDJSON_DELETE(pointer) ((void)(pointer))

#include <cctype>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

namespace
{

/* In situ, the stream decides where strings go. RapidJSON's own doubles are not exact, and its
 * conversion overflows on a long exponent, so numbers stay text. */
constexpr unsigned FLAGS = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag |
                           rapidjson::kParseStopWhenDoneFlag;

struct Escapes {
    const char *judged_to; /* The backslashes before this have been looked at. */
    size_t lone_surrogates;
};

/* Whether the escape of a surrogate starts here, and its second digit is among `digits`. */
bool starts_surrogate(const char *at, const char *end, const char *digits)
{
    return end - at >= 6 && at[0] == '\\' && at[1] == 'u' && (at[2] | 0x20) == 'd' && at[3] &&
           strchr(digits, at[3]) && isxdigit(at[4] & 0xff) && isxdigit(at[5] & 0xff);
}

/* JavaScript allows half a surrogate pair, and RapidJSON does not. So it is given the backslash of
 * one twice, and reads the escape as plain text. */
__attribute__((noinline)) bool repeats_backslash(Escapes *escapes, const char *at, const char *end)
{
    if (at < escapes->judged_to) {
        return false;
    }
    bool is_high = starts_surrogate(at, end, "89abAB");
    bool is_pair = is_high && starts_surrogate(at + 6, end, "cdefCDEF");
    bool is_lone = !is_pair && (is_high || starts_surrogate(at, end, "cdefCDEF"));
    escapes->judged_to = at + (is_pair ? 12 : end - at > 1 ? 2 : 1);
    escapes->lone_surrogates += is_lone;
    return is_lone;
}

constexpr uint64_t EACH_BYTE = 0x0101010101010101;

/* Stops at a quote, a backslash or a control character, or near the end. */
inline const char *pass_plain_bytes(const char *at, const char *end)
{
    for (; end - at >= 8; at += 8) {
        uint64_t word = ppu_word_at(at);
        uint64_t borrows = ((word ^ '"' * EACH_BYTE) - EACH_BYTE) |
                           ((word ^ '\\' * EACH_BYTE) - EACH_BYTE) | (word - ' ' * EACH_BYTE);
        if (uint64_t found = borrows & ~word & 0x80 * EACH_BYTE) {
            return at + __builtin_ctzll(found) / 8;
        }
    }
    return at;
}

/* Passes up to seven. There are eight bytes to read. */
inline const char *pass_digits(const char *at)
{
    uint64_t values = ppu_word_at(at) ^ '0' * EACH_BYTE;
    uint64_t above_nine = (values | (values + 6 * EACH_BYTE)) & 0xf0 * EACH_BYTE;
    return at + __builtin_ctzll(above_nine | UINT64_C(1) << 63) / 8;
}

/* What the two streams for RapidJSON share. A token's text starts at PutBegin. */
struct Text {
    using Ch = char;
    const char *at;
    const char *const end;
    Escapes *const escapes;

    char Peek() const
    {
        return at < end ? *at : '\0';
    }
    char Take()
    {
        char c = Peek();
        if (c != '\\' ? c != '\0' : !repeats_backslash(escapes, at, end)) {
            at++;
        }
        return c;
    }
    /* Only differences are used. */
    size_t Tell() const
    {
        return reinterpret_cast<uintptr_t>(at);
    }
    char *PutBegin() const
    {
        return const_cast<char *>(at);
    }
    size_t PutEnd(const char *start) const
    {
        return static_cast<size_t>(at - start);
    }
};

/* Handlers get tokens in place, so the parser only has to check them. This spares it the runs of
 * bytes within a token that cannot be wrong. */
struct SkimmedText : Text {
    explicit SkimmedText(Text text) : Text(text)
    {
    }
    SkimmedText(const SkimmedText &) = default;
    /* The parser reads each token from a copy, and assigns that back.
     * NOLINTNEXTLINE(bugprone-unhandled-self-assignment) */
    void operator=(const SkimmedText &copy)
    {
        at = copy.at;
    }
    /* Any number of digits may follow one that is not 0, except in the four of an escape. */
    char Take()
    {
        char c = Text::Take();
        if (c >= '1' && c <= '9' && at - escapes->judged_to > 4 && end - at >= 8) {
            at = pass_digits(at);
        }
        return c;
    }
    /* Called for each byte that a string decodes to, and with a zero byte after its end. */
    void Put(char c)
    {
        at = c ? pass_plain_bytes(at, end) : at;
    }
};

/* RapidJSON takes this over its own, which costs a call even where there is no space. */
__attribute__((always_inline)) inline void SkipWhitespace(SkimmedText &text)
{
    if (__builtin_expect(text.Peek() <= ' ', 0)) {
        rapidjson::SkipWhitespace(text);
    }
}

/* Keeps what a string decodes to. RapidJSON ends it with a zero byte, which may not fit. */
struct DecodedText : Text {
    char *out;
    const char *out_end;

    void Put(char c)
    {
        if (out < out_end) {
            *out = c;
        }
        out++;
    }
};

struct Relay : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Relay> {
    ppu_json_handlers to;
    void *context;
    Escapes escapes;

    bool Default()
    {
        return to.literal(context);
    }
    bool RawNumber(const char *text, size_t size, bool)
    {
        return to.number(context, text, size);
    }
    bool String(const char *text, size_t size, bool)
    {
        return to.string(context, text, size, escapes.judged_to > text);
    }
    bool Key(const char *text, size_t size, bool)
    {
        return to.key(context, text, size, escapes.judged_to > text);
    }
    bool StartArray()
    {
        return to.open_array(context);
    }
    bool StartObject()
    {
        return to.open_object(context);
    }
    bool EndArray(size_t)
    {
        return to.close(context);
    }
    bool EndObject(size_t)
    {
        return to.close(context);
    }
};

} // namespace

/* Lets the parser hold the stream in registers while it reads a token. */
template <> struct rapidjson::StreamTraits<SkimmedText> {
    enum { copyOptimization = 1 };
};

/* Puts the code for all tokens into these two loops, which are then the only calls. */
template __attribute__((noinline, flatten)) void rapidjson::Reader::ParseArray<FLAGS>(SkimmedText &,
                                                                                      Relay &);
template __attribute__((noinline, flatten)) void
rapidjson::Reader::ParseObject<FLAGS>(SkimmedText &, Relay &);

ppu_json_parsed ppu_json_scan(const char *text, size_t size, const ppu_json_handlers *handlers,
                              void *context)
{
    Relay relay = {{}, *handlers, context, {text, 0}};
    SkimmedText stream({text, text + size, &relay.escapes});
    rapidjson::ParseErrorCode code = rapidjson::Reader().Parse<FLAGS>(stream, relay).Code();
    ppu_json_ending ending = code == rapidjson::kParseErrorNone           ? PPU_JSON_COMPLETE
                             : code == rapidjson::kParseErrorTermination  ? PPU_JSON_STOPPED
                             : code == rapidjson::kParseErrorNumberTooBig ? PPU_JSON_HUGE_NUMBER
                             : stream.at == stream.end                    ? PPU_JSON_TRUNCATED
                                                                          : PPU_JSON_INVALID;
    return {ending, static_cast<size_t>(stream.at - text), rapidjson::GetParseError_En(code)};
}

size_t ppu_json_unescape(const char *text, size_t size, char *out, size_t *lone_surrogates)
{
    Escapes escapes = {text, 0};
    DecodedText quoted = {{text - 1, text + size + 1, &escapes}, out, out + size};
    rapidjson::BaseReaderHandler<> nobody;
    rapidjson::Reader().Parse<FLAGS>(quoted, nobody);
    *lone_surrogates += escapes.lone_surrogates;
    return static_cast<size_t>(quoted.out - out) - 1;
}
