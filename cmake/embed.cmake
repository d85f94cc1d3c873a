# Writes the file INPUT to OUTPUT as the C array SYMBOL, with its size in SYMBOL_size.
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE ${OUTPUT} "const char ${SYMBOL}[] = {${bytes}0};\n"
                     "const unsigned long ${SYMBOL}_size = sizeof ${SYMBOL} - 1;\n")
