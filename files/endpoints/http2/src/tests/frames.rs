//! Writes and reads frames without nghttp2 (RFC 9113, section 6).

pub const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const PRIORITY: u8 = 2;
pub const RST_STREAM: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const PING: u8 = 6;
pub const GOAWAY: u8 = 7;
pub const CONTINUATION: u8 = 9;

pub const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;

pub const MAX_CONCURRENT_STREAMS: u16 = 3;

pub const INTERNAL_ERROR: u32 = 2;
pub const REFUSED_STREAM: u32 = 7;
pub const CANCEL: u32 = 8;

pub fn frame(kind: u8, flags: u8, stream: u32, body: &[u8]) -> Vec<u8> {
    let length = (body.len() as u32).to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), body].concat()
}

pub fn settings(entries: &[(u16, u32)]) -> Vec<u8> {
    let mut body = Vec::new();
    for (id, value) in entries {
        body.extend(id.to_be_bytes());
        body.extend(value.to_be_bytes());
    }
    frame(SETTINGS, 0, 0, &body)
}

pub fn reset(stream: u32, code: u32) -> Vec<u8> {
    frame(RST_STREAM, 0, stream, &code.to_be_bytes())
}

pub fn goaway(last_stream: u32, code: u32) -> Vec<u8> {
    let body = [last_stream.to_be_bytes(), code.to_be_bytes()].concat();
    frame(GOAWAY, 0, 0, &body)
}

/// Returns a HEADERS frame and its continuations, with each field as a literal.
pub fn head(stream: u32, flags: u8, fields: &[(&str, &str)]) -> Vec<u8> {
    let mut block = Vec::new();
    for (name, value) in fields {
        block.push(0);
        add_string(&mut block, name);
        add_string(&mut block, value);
    }
    let parts: Vec<_> = block.chunks(16_384).collect();
    let mut frames = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let (kind, mut flags) = match index {
            0 => (HEADERS, flags),
            _ => (CONTINUATION, 0),
        };
        if index == parts.len() - 1 {
            flags |= END_HEADERS;
        }
        frames.extend(frame(kind, flags, stream, part));
    }
    frames
}

/// Adds a string as in RFC 7541, section 5.2.
fn add_string(block: &mut Vec<u8>, text: &str) {
    block.push(text.len().min(127) as u8);
    if let Some(mut rest) = text.len().checked_sub(127) {
        while rest >= 128 {
            block.push(rest as u8 | 128);
            rest >>= 7;
        }
        block.push(rest as u8);
    }
    block.extend(text.as_bytes());
}

/// Returns the stream and the body of each frame of one kind.
pub fn find(kind: u8, bytes: &[u8]) -> Vec<(u32, &[u8])> {
    let mut rest = bytes.strip_prefix(PREFACE).unwrap_or(bytes);
    let mut found = Vec::new();
    while !rest.is_empty() {
        let length = u32::from_be_bytes([0, rest[0], rest[1], rest[2]]) as usize;
        if rest[3] == kind {
            let stream = u32::from_be_bytes(rest[5..9].try_into().unwrap());
            found.push((stream, &rest[9..9 + length]));
        }
        rest = &rest[9 + length..];
    }
    found
}

pub fn streams_with(kind: u8, bytes: &[u8]) -> Vec<u32> {
    let frames = find(kind, bytes).into_iter();
    frames.map(|(stream, _)| stream).collect()
}
