//! `paradyn-fe top`, in a real terminal.
