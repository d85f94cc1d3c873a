//! Uses 0.6 s of CPU time in heavy, 0.3 s in light, and none in nap.

extern "C" {
    fn clock() -> std::os::raw::c_long;
}

#[inline(never)]
fn burn(micros: std::os::raw::c_long) {
    let end = unsafe { clock() } + micros;
    while unsafe { clock() } < end {
        let mut sum = 0u32;
        for i in 0..100_000 {
            unsafe { std::ptr::write_volatile(&mut sum, i) };
        }
    }
}

// What follows each call keeps it from becoming a jump.
#[inline(never)]
fn heavy() {
    burn(600_000);
    unsafe { clock() };
}

#[inline(never)]
fn light() {
    burn(300_000);
    unsafe { clock() };
}

#[inline(never)]
fn nap() {
    std::thread::sleep(std::time::Duration::from_millis(300));
}

fn main() {
    heavy();
    nap();
    light();
    println!("done");
}
