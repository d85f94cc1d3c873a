// Burns CPU in a template, in a function of internal linkage, and in a shared library.
#include <ctime>

extern "C" void spin();

namespace shapes
{
template <typename T> struct Grid {
    volatile T cell = 0;

    __attribute__((always_inline)) void operator<<(T value)
    {
        cell = cell * 31 + value;
    }

    __attribute__((noinline)) void fill(T count)
    {
        for (T i = 0; i < count; i++) {
            *this << i;
        }
    }
};

__attribute__((noinline)) static void draw(std::clock_t end)
{
    for (Grid<unsigned> grid; std::clock() < end;) {
        grid.fill(1000000);
    }
}
} // namespace shapes

int main()
{
    shapes::draw(std::clock() + CLOCKS_PER_SEC / 8);
    spin();
    return 0;
}
