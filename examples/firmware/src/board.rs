//! What a bare Cortex-M4 needs: a heap, an entry and a way to stop. It talks to the debugger by semihosting.

use cortex_m_semihosting::{debug, hprintln};

const HEAP_BYTES: usize = if cfg!(feature = "catalogue") { 447 } else { 71 } * 1024;

#[global_allocator]
static HEAP: embedded_alloc::LlffHeap = embedded_alloc::LlffHeap::empty();

pub fn show_heap() {
    hprintln!("# {} bytes of heap", HEAP.used());
}

fn stop(status: debug::ExitStatus) -> ! {
    loop {
        debug::exit(status);
    }
}

#[cortex_m_rt::entry]
fn start() -> ! {
    // SAFETY: it runs once, before any allocation. A bare board has no safe way to get a heap.
    unsafe {
        embedded_alloc::init!(HEAP, HEAP_BYTES);
    }
    stop(super::main().map_err(|error| hprintln!("{}", error)))
}

// SAFETY: it does not return. Without it, a stack that overflows would hang the board.
#[cortex_m_rt::exception]
unsafe fn HardFault(_: &cortex_m_rt::ExceptionFrame) -> ! {
    stop(debug::EXIT_FAILURE)
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    hprintln!("{}", info);
    stop(debug::EXIT_FAILURE)
}
