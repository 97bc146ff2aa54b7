//! The bit fields of instruction encodings.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Field {
    /// Has no bits and reads as zero.
    Absent,

    // Registers and constants.
    VDst, SDst, Src0, Src1, Src2, Src3, Scale0, Scale1, SBase, SOffset, Sampler, Data0, Data1,
    VAddr, VAddr1, VAddr2, VAddr3, VAddr4, VAddr5, VAddr6, VAddr7, VAddr8, VAddr9, VAddr10, VAddr11,

    // Immediates that are printed as operands.
    Number, HexNumber, Branch, ScalarOffset, WaitCount, AluDelay, Message, HardwareRegister, IndexMode,
    InterpSlot, Attribute, ExportTarget,

    // A bit per source, and the lists that print those bits.
    Neg, Abs, Sext, OpSel, OpSelHi,
    NegLoList, NegHiList, OpSelList, OpSelAndDstList, PermlaneOpSelList, OpSelHiList, PackedOpSelHiList,

    // Arithmetic.
    Clamp, Omod, High, ByteSel, Bitop3, ScaleSel,
    DppCtrl, RowMask, BankMask, BoundCtrl, Fi, Dpp8, Dpp8Fi,
    DstSel, DstUnused, Src0Sel, Src1Sel,

    // Matrices.
    Cbsz, Abid, Blgp, MatrixNeg, IndexKey, MatrixAFmt, MatrixBFmt, MatrixAScale, MatrixBScale,
    MatrixAScaleFmt, MatrixBScaleFmt, MatrixAReuse, MatrixBReuse,

    // Memory.
    Offset, SignedOffset, ExtraScalarOffset, Offset0, Offset1, Offen, Idxen, Lds, Gds, Format,
    Glc, Slc, Dlc, Scc, LoadHint, StoreHint, AtomicHint, Scope, Nv, ScaleOffset,

    // Graphics.
    Dmask, Dim, Unorm, R128, A16, Tfe, Lwe, Da, D16, Enable, Done, Compr, Vm, RowEn,
    Waitexp, Waitsrc, Waitvdst, WaitVaVdst,

    EndCode,
}

impl Field {
    pub const COUNT: usize = Field::EndCode as usize + 1;
    pub const PER_SOURCE: [Field; 5] = [Field::Neg, Field::Abs, Field::Sext, Field::OpSel, Field::OpSelHi];
}
