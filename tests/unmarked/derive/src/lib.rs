#[proc_macro]
pub fn nothing(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    old::r#async();
    input
}
