//! The host side of the hostcall protocol, which implements device `printf`, `assert` and `malloc`.
//!
//! A wave pops a packet from the free list, fills a slot of eight words per lane, pushes the packet on the ready list,
//! and sleeps until its ready flag is cleared (`hostcall_impl.cl` in ROCm's device libraries). Each workgroup has a
//! private buffer, which is processed whenever one of its waves yields, so the output order is deterministic.

use std::collections::HashMap;

use super::printf;
use crate::error::Error;
use crate::memory::GlobalMemory;
use crate::module::DeviceHeap;

use crate::lanes::iterate_lanes;

/// The device address at which each workgroup sees its private buffer. It is not a host address.
pub const BUFFER_ADDRESS: u64 = 3 << 48;

const SERVICE_PRINTF: u32 = 2;
const SERVICE_DEVICE_MEMORY: u32 = 3;

/// One packet per wave of the largest workgroup.
const PACKET_COUNT: u64 = 32;
// The buffer layout, as indices of 8-byte words.
const READY_LIST: u64 = 4;
/// All zero: a signal with no mailbox raises no interrupt.
const DOORBELL: u64 = 8;
const HEADERS: u64 = 16;
/// A packet header consists of the link, the mask of active lanes, and the service ID with the ready flag.
const HEADER_WORDS: u64 = 3;
const HEADER_ACTIVE_LANES: u64 = 1;
const HEADER_SERVICE: u64 = 2;
const PAYLOADS: u64 = HEADERS + PACKET_COUNT * HEADER_WORDS;
const SLOT_WORDS: u64 = 8;
const PAYLOAD_WORDS: u64 = 64 * SLOT_WORDS;
const BUFFER_WORDS: usize = (PAYLOADS + PACKET_COUNT * PAYLOAD_WORDS) as usize;

// The fields of a message fragment's descriptor.
const BEGIN_FLAG: u64 = 1 << 0;
const END_FLAG: u64 = 1 << 1;
const WORD_COUNT_SHIFT: u32 = 5;
const MESSAGE_ID_SHIFT: u32 = 8;

const MAX_MESSAGE_WORDS: usize = 1 << 17;

#[derive(Default)]
pub struct HostcallServer {
    /// The words received so far of each incomplete message, by message ID.
    incomplete_messages: HashMap<u64, Vec<u64>>,
    next_id: u64,
    pub output: String,
    /// The first message to stderr, which only a failed `assert` writes.
    pub assertion: Option<String>,
}

fn get_word_address(word: u64) -> u64 {
    BUFFER_ADDRESS + 8 * word
}

fn read_word(memory: &mut GlobalMemory, word: u64) -> u64 {
    let mut bytes = [0; 8];
    memory.read_bytes(get_word_address(word), &mut bytes);
    u64::from_le_bytes(bytes)
}

fn write_word(memory: &mut GlobalMemory, word: u64, value: u64) {
    memory.write_bytes(get_word_address(word), &value.to_le_bytes());
}

impl HostcallServer {
    /// Maps the buffer, and initializes its header and the free list. A link is a packet index plus a tag in the higher
    /// bits, which distinguishes packet 0 from the null link.
    pub fn initialize_buffer(memory: &mut GlobalMemory) {
        memory.map_private_buffer("the hostcall buffer", BUFFER_ADDRESS, BUFFER_WORDS);
        let fields = [
            get_word_address(HEADERS),
            get_word_address(PAYLOADS),
            get_word_address(DOORBELL),
            PACKET_COUNT,
            0,
            PACKET_COUNT - 1,
        ];
        (0..).zip(fields).for_each(|(word, value)| write_word(memory, word, value));
        (1..PACKET_COUNT).for_each(|next| write_word(memory, HEADERS + (next - 1) * HEADER_WORDS, PACKET_COUNT + next));
    }

    pub fn process_packets(&mut self, memory: &mut GlobalMemory, heap: Option<&DeviceHeap>) -> Result<(), Error> {
        let first_link = read_word(memory, READY_LIST);
        let read_next_link = |link: &u64| Some(read_word(memory, HEADERS + link % PACKET_COUNT * HEADER_WORDS));
        let links = std::iter::successors(Some(first_link), read_next_link).take_while(|&link| link != 0);
        let ready: Vec<u64> = links.take(PACKET_COUNT as usize).map(|link| link % PACKET_COUNT).collect();
        write_word(memory, READY_LIST, 0);
        for packet in ready.into_iter().rev() {
            let header = HEADERS + packet * HEADER_WORDS;
            let service = read_word(memory, header + HEADER_SERVICE) as u32;
            for lane in iterate_lanes(read_word(memory, header + HEADER_ACTIVE_LANES)) {
                let slot = PAYLOADS + packet * PAYLOAD_WORDS + lane as u64 * SLOT_WORDS;
                let words = std::array::from_fn(|word| read_word(memory, slot + word as u64));
                let reply = match service {
                    SERVICE_PRINTF => self.append_fragment(words),
                    SERVICE_DEVICE_MEMORY => allocate_from_heap(words, heap),
                    other => return Err(Error::UnsupportedHostcall(other)),
                };
                write_word(memory, slot, reply);
            }
            write_word(memory, header + HEADER_SERVICE, service.into());
        }
        Ok(())
    }

    /// Appends the valid `words` of one fragment to a message. Returns the descriptor for the next fragment, or after
    /// the last one the length of the output.
    fn append_fragment(&mut self, [descriptor, words @ ..]: [u64; SLOT_WORDS as usize]) -> u64 {
        let is_first_fragment = descriptor & BEGIN_FLAG != 0;
        self.next_id += u64::from(is_first_fragment);
        let id = if is_first_fragment { self.next_id } else { descriptor >> MESSAGE_ID_SHIFT };
        let message = self.incomplete_messages.entry(id).or_default();
        message.extend(&words[..descriptor as usize >> WORD_COUNT_SHIFT & 7]);
        message.truncate(MAX_MESSAGE_WORDS);
        if descriptor & END_FLAG == 0 {
            return id << MESSAGE_ID_SHIFT | descriptor & 0xff & !BEGIN_FLAG;
        }
        let message = self.incomplete_messages.remove(&id).unwrap_or_default();
        let Some((stream, call)) = message.split_first() else { return 0 };
        let mut text = printf::format_message(call);
        if message.len() == MAX_MESSAGE_WORDS {
            text += &format!(
                "\n[the output was cut: the arguments of one printf reached the limit of {} MiB]\n",
                (8 * MAX_MESSAGE_WORDS) >> 20
            );
        }
        if stream & 1 == 0 {
            self.output += &text;
        } else if self.assertion.is_none() {
            self.assertion = Some(text.trim_end().to_owned());
        }
        text.len() as u64
    }
}

/// Serves a device memory request. A nonzero `freed_address` is a free, which reclaims nothing. Otherwise returns the
/// address of `size` bytes, or null if the heap is exhausted.
fn allocate_from_heap([freed_address, size, ..]: [u64; SLOT_WORDS as usize], heap: Option<&DeviceHeap>) -> u64 {
    heap.filter(|_| freed_address == 0).and_then(|heap| heap.allocate_bytes(size)).unwrap_or(0)
}
